// Slots: uploads that are charged when they are asked for, and arrive later through a URL.

import { hasCode, PlimsollError } from "../../base/errors.ts";
import { ownedId, timeOrderedId } from "../../base/ids.ts";
import { StagingBlob } from "../../content/direct.ts";
import type { Payload } from "../../content/payload.ts";
import type { Stores } from "../../content/stores/registry.ts";
import { storeError } from "../../content/stores/store.ts";
import type { Committer, Origin, Submit } from "../../kernel/committer.ts";
import { blobContent, type Content, contentOf, isInline } from "../../ledger/content.ts";
import type { Slot } from "../../ledger/rows/slots.ts";
import { type Intake, inlineOrAsBlob, type Source } from "../../objects/intake.ts";
import type { NewSlot } from "./commands.ts";
import type { SlotRef } from "./slot-rules.ts";

const MIN_LIFE_MS = 1000;

/** `deliver` gives a size if it measured one, which then counts instead of the declared size. */
type Arriving = Content & { deliver(): Promise<Awaited<ReturnType<Source["deliver"]>> & { sizeBytes?: number }> };

export const refOf = ({ bucketId, key, slotId, grantIds }: Slot): SlotRef => ({ bucketId, key, slotId, grantIds });

const closed = ({ state, reason }: Slot) =>
  new PlimsollError(
    "SlotClosed",
    state === "ready" ? "This slot has had its upload." : `This slot is rejected (${reason}). Ask for a new one.`,
  );

export class Slots {
  constructor(
    private readonly committer: Committer,
    private readonly stores: Stores,
    private readonly intake: Intake,
  ) {}

  /** A slot lasts no longer than its URL can. */
  async issue(
    tenantId: string,
    request: Omit<NewSlot, "slotId" | "isDirect" | "place" | "mustEncrypt">,
    origin: Origin,
  ): Promise<Slot> {
    const place = await this.stores.placeFor(request.storageClass ?? "STANDARD");
    const store = await this.stores.of(place);
    // The store's own URL names the operator's bucket and key, which a tenant is not to learn.
    const isDirect =
      store.presign !== undefined && !request.isResumable && !origin.isTenant && !(await store.needsChecksums?.());
    const lifeMs = (isDirect ? await store.presignedLifeMs?.(request.lifeMs) : undefined) ?? request.lifeMs;
    if (lifeMs < MIN_LIFE_MS) throw storeError("the store's credentials are expiring, and could not be renewed");
    return this.committer.submit(
      "createSlot",
      tenantId,
      {
        ...request,
        lifeMs,
        slotId: ownedId(tenantId),
        place,
        isDirect,
        mustEncrypt: this.intake.keys.encryptsAlways,
      },
      origin,
    );
  }

  /** The store's URL for the staging blob, whose signature pins the size. It is the same each time that it is asked for. */
  async stagingUrl(slot: Slot): Promise<string | undefined> {
    if (!slot.isDirect) return undefined;
    const { declaredBytes, createdAtMs, expiresAtMs } = slot;
    const expiresInSeconds = Math.max(1, Math.floor((expiresAtMs - createdAtMs) / 1000));
    return (await this.#stagingOf(slot)).uploadUrl(declaredBytes, {
      fromMs: createdAtMs,
      expiresInSeconds,
    });
  }

  submitter({ tenantId }: Slot, origin?: Origin): Submit {
    return (name, input) => this.committer.submit(name, tenantId, input, origin);
  }

  /**
   * Checks what has been uploaded for a slot, settles it if it can, and returns it. `lookedAtMs` is the database's
   * time.
   */
  async settle(slot: Slot, submit: Submit, lookedAtMs?: number): Promise<Slot> {
    if (slot.sweepAtMs === null) {
      // Whoever settled it may have been told that the journal is down.
      await this.committer.journal?.writeChanges();
      return slot;
    }
    const lapse = () => submit("lapseSlot", { ...refOf(slot), lookedAtMs });
    if (!slot.isDirect || slot.state !== "pending") return lapse();
    const staging = await this.#stagingOf(slot);
    const staged = await staging.stat();
    if (!staged) return lapse();
    if (staged.sizeBytes !== slot.declaredBytes) return submit("rejectWrongSize", refOf(slot));

    // The URL can write the staging blob again at any moment, so it is the copy that is measured and kept.
    const contentId = timeOrderedId();
    const deliver = async () => ({ ...(await staging.copyTo(contentId, staged.etag)), checksum: null });
    return this.#attempt(slot, { ...blobContent(contentId, staged.sizeBytes, slot), deliver }, submit).catch((error) =>
      // Another try has settled the slot, and its staging blob has been collected.
      hasCode(error, "BlobMissing") ? lapse() : Promise.reject(error),
    );
  }

  /** With the disk store, or encryption, a slot's URL is the gateway's own, which sees the upload end and so settles it there and then. */
  async receive(slot: Slot, payload: Payload): Promise<Slot> {
    const submit = this.submitter(slot);
    if (slot.state !== "pending") throw closed(slot);
    if (payload.sizeBytes !== slot.declaredBytes) {
      await submit("rejectWrongSize", refOf(slot));
      throw new PlimsollError(
        "IncompleteBody",
        `The slot is for ${slot.declaredBytes} bytes, not ${payload.sizeBytes}, and is now rejected. Ask for a new one.`,
      );
    }
    const cipherKey = slot.encryption ? await this.intake.keys.forWrite(slot.tenantId) : undefined;
    const source = await this.intake.sourceOf(slot.tenantId, { ...payload, cipherKey }, "put", "object", slot);
    const settled = await inlineOrAsBlob(source, (arriving) => this.#attempt(slot, arriving, submit, cipherKey?.keyId));
    if (settled.contentId !== source.contentId) throw closed(settled);
    return settled;
  }

  async #stagingOf(slot: Slot): Promise<StagingBlob> {
    return new StagingBlob(await this.stores.of(slot), slot.tenantId, slot.slotId);
  }

  async #attempt(slot: Slot, arriving: Arriving, submit: Submit, keyId?: string): Promise<Slot> {
    const { contentId, deliver } = arriving;
    const attempt = { ...refOf(slot), contentId, keyId };
    if (isInline(arriving)) return submit("settleSlot", { ...attempt, ...contentOf(arriving), ...(await deliver()) });

    const store = await this.stores.of(slot);
    const begun = await submit("beginAttempt", attempt);
    if (begun.state !== "pending") return begun;
    let mayStillLand = store.failedWritesMayLand;
    let settled: Slot | undefined;
    try {
      const delivered = await deliver();
      mayStillLand = false;
      settled = await submit("settleSlot", { ...attempt, ...contentOf(arriving), ...delivered });
      return settled;
    } finally {
      // If the database is away, the blob is collected after a day instead.
      if (settled?.contentId !== contentId) await submit("endAttempt", { contentId, mayStillLand }).catch(() => {});
    }
  }
}
