// Adds the bytes of one request to a resumable slot.
import { PlimsollError } from "../../base/errors.ts";
import type { CipherKey } from "../../content/encryption/key.ts";
import { readPlain } from "../../content/encryption/plain-read.ts";
import { damageOf, type Outflow } from "../../content/outflow.ts";
import type { Chunks } from "../../content/payload.ts";
import type { Db } from "../../kernel/connect.ts";
import { contentOf, isInline } from "../../ledger/content.ts";
import { digestsOf } from "../../ledger/fields.ts";
import { blobOf } from "../../ledger/garbage.ts";
import type { Slot } from "../../ledger/rows/slots.ts";
import type { Part } from "../../ledger/rows.ts";
import { combineEtags } from "../../objects/combine.ts";
import { type Intake, inlineOrAsBlob, type Source } from "../../objects/intake.ts";
import { MAX_SHORT_PARTS, partsToMerge } from "./piece-rules.ts";
import { type NewBytes, piecesOf } from "./pieces.ts";
import { etagsBefore, lastParts } from "./queries.ts";
import { descriptionOf } from "./slot-rules.ts";
import { refOf } from "./slots.ts";

const NOTHING: NewBytes = { sizeBytes: 0, open: () => [] };

export const offsetOf = (slot: Slot): number => slot.receivedBytes ?? 0;

export const slotGone = (reason: Slot["reason"]) =>
  new PlimsollError("SlotGone", `This slot is rejected (${reason}). Ask for a new one.`);

function unlessRejected(slot: Slot): Slot {
  if (slot.state === "rejected") throw slotGone(slot.reason);
  return slot;
}

const tooLong = ({ declaredBytes }: Slot) =>
  new PlimsollError("UploadTooLong", `The slot is for ${declaredBytes} bytes, and this request goes past them.`);

export class ResumableUploads {
  constructor(
    private readonly db: Db,
    private readonly intake: Intake,
    private readonly outflow: Outflow,
  ) {}

  /**
   * Returns the slot once the whole body is durable. If the body breaks off, this keeps what it can and then throws.
   * `lengthBytes` is undefined if the request does not declare it, and `nowMs` is the database's time.
   */
  async append(slot: Slot, open: () => Chunks, lengthBytes: number | undefined, nowMs: number): Promise<Slot> {
    if (offsetOf(slot) + (lengthBytes ?? 0) > slot.declaredBytes) throw tooLong(slot);
    const cipherKey = slot.encryption ? await this.intake.keys.forWrite(slot.tenantId) : undefined;
    let latest = slot;
    const chunks = this.#renewing(slot, open(), nowMs);
    for await (const piece of piecesOf(chunks, lengthBytes ?? Infinity, offsetOf(slot))) {
      if (offsetOf(latest) + piece.sizeBytes > slot.declaredBytes) throw tooLong(slot);
      latest = await this.#add(latest, piece, cipherKey);
    }
    const isEmptyFile = slot.declaredBytes === 0 && slot.state === "pending";
    return isEmptyFile ? this.#add(slot, NOTHING, cipherKey) : latest;
  }

  /** Keeps the slot from expiring while bytes arrive, however long a piece takes. */
  async *#renewing(slot: Slot, chunks: Chunks, nowMs: number): AsyncGenerator<Uint8Array> {
    const halfLifeMs = (slot.idleMs ?? 0) / 2;
    let dueAtMs = performance.now() + slot.expiresAtMs - nowMs - halfLifeMs;
    for await (const chunk of chunks) {
      if (performance.now() >= dueAtMs) {
        dueAtMs = performance.now() + halfLifeMs;
        unlessRejected(await this.db.committer.submit("renewSlot", slot.tenantId, refOf(slot)));
      }
      yield chunk;
    }
  }

  async #add(slot: Slot, added: NewBytes, cipherKey: CipherKey | undefined): Promise<Slot> {
    const { reader, committer } = this.db;
    const { tenantId, declaredBytes } = slot;
    const at = { ...refOf(slot), offsetBytes: offsetOf(slot) };
    const isLast = at.offsetBytes + added.sizeBytes === declaredBytes;
    const tail = at.offsetBytes > 0 ? await lastParts(reader, slot, MAX_SHORT_PARTS) : [];
    const merged = partsToMerge(tail, added.sizeBytes, declaredBytes, isLast);
    const partNumber = merged[0]?.partNumber ?? (tail.at(-1)?.partNumber ?? 0) + 1;
    const earlier = isLast && partNumber > 1 ? await etagsBefore(reader, slot, partNumber) : undefined;
    const payload = {
      sizeBytes: merged.reduce((sum, part) => sum + part.sizeBytes, added.sizeBytes),
      open: () => this.#joined(slot, merged, added, cipherKey),
      awaitsGoAhead: false,
      checksumAlgorithm: null,
      claims: {},
      cipherKey,
    };
    const source = await this.intake.sourceOf(tenantId, payload, "put", isLast && !earlier ? "object" : "part", slot);

    const store = async (chosen: Source) => {
      const piece = { ...at, ...contentOf(chosen) };
      const commit = async (delivered: Awaited<ReturnType<Source["deliver"]>>) => {
        const mergedNumbers = merged.map((part) => part.partNumber);
        const objectEtag = earlier && combineEtags([...earlier, delivered]);
        const input = { ...piece, ...delivered, partNumber, mergedNumbers, objectEtag, keyId: cipherKey?.keyId };
        return unlessRejected(await committer.submit("commitPiece", tenantId, input));
      };
      if (isInline(chosen)) return commit(await chosen.deliver());
      unlessRejected(await committer.submit("beginPiece", tenantId, piece));
      let mayStillLand = chosen.store.failedWritesMayLand;
      try {
        const delivered = await chosen.deliver();
        mayStillLand = false;
        return await commit(delivered);
      } catch (error) {
        // If the database is away, the blob is collected after a day instead.
        await committer.submit("endAttempt", tenantId, { contentId: chosen.contentId, mayStillLand }).catch(() => {});
        throw error;
      }
    };
    return inlineOrAsBlob(source, store).catch(async (error) => {
      if (damageOf(error)) unlessRejected(await committer.submit("rejectDamaged", tenantId, at));
      throw error;
    });
  }

  /** The plain bytes of the parts that are merged, each checked against its sums, and then the new ones. */
  async *#joined(slot: Slot, merged: Part[], added: NewBytes, cipherKey: CipherKey | undefined) {
    const { key, position } = slot;
    for (const part of merged) {
      const { sizeBytes, modifiedAtMs } = part;
      const stored = { ...blobOf(part, slot), ...digestsOf(part), ...descriptionOf(slot) };
      const version = { ...stored, position, modifiedAtMs, versionId: "null", isMarker: false };
      yield* readPlain(this.outflow, { bucket: slot, key, version, cipherKey }, { startByte: 0, sizeBytes }, {});
    }
    yield* added.open();
  }
}
