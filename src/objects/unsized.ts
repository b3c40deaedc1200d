// A body whose length is known only when it ends. A store must be told the length of each blob, and the ledger
// of each byte before it is stored. So a long body is kept in pieces, and its reservation grows by each in turn.

import { timeOrderedId } from "../base/ids.ts";
import { type Permit, semaphore } from "../base/semaphore.ts";
import { sharedWords } from "../base/shared-words.ts";
import { putBlob } from "../content/blobs.ts";
import { checkUploadSize, type Payload } from "../content/payload.ts";
import type { Stores } from "../content/stores/registry.ts";
import type { Committer } from "../kernel/committer.ts";
import { RESERVING } from "../kernel/committer.ts";
import { partsContent } from "../ledger/content.ts";
import type { Digests, Part } from "../ledger/rows.ts";
import type { Written } from "../ledger/versions.ts";
import type { Intake, ObjectTarget } from "./intake.ts";
import { StreamSplitter } from "./stream-splitter.ts";

/** The most that waits in memory for its length to be known. A body that ends within it is stored as a PUT's is. */
const PIECE_BYTES = 4 * 2 ** 20;
const SMALL_PIECE_BYTES = 128 * 1024;

/** A stalled body keeps its piece in memory, so only this many bodies at once get large pieces. */
const piecePermit = semaphore(16, sharedWords("large pieces", 1));
/** Small pieces grow as a body goes on, so that 5 GiB stays well within the 10,000 parts of an object. */
const pieceBytes = (permit: Permit, partNumber: number) =>
  permit.tryAcquire() ? PIECE_BYTES : Math.max(SMALL_PIECE_BYTES, partNumber * 1024);

type Services = { intake: Intake; committer: Committer; stores: Stores };

export interface Unsized extends Pick<Payload, "open" | "checksumAlgorithm" | "claims"> {
  /** A shorter body is an error. This many bytes are reserved up front and streamed without buffering. */
  leastBytes: number;
}

export async function storeUnsized(
  objects: Services,
  target: ObjectTarget,
  unsized: Unsized,
): Promise<Written & Digests> {
  const chunks = withinLimit(unsized);
  const permit = piecePermit();
  return storeFrom(objects, target, unsized, new StreamSplitter(chunks), permit).finally(() => {
    permit.release();
    // This lets go of the request, so that it can be drained. Not awaited: it may wait for the client's next bytes.
    chunks.return(undefined).catch(() => {});
  });
}

async function* withinLimit({ open }: Unsized): AsyncGenerator<Uint8Array> {
  let sizeBytes = 0;
  for await (const chunk of open()) {
    sizeBytes += chunk.length;
    checkUploadSize(sizeBytes);
    yield chunk;
  }
}

async function storeFrom(
  { intake, committer, stores }: Services,
  target: ObjectTarget,
  unsized: Unsized,
  body: StreamSplitter,
  permit: Permit,
) {
  const { tenantId, bucketId } = target.bucket;
  const { leastBytes, checksumAlgorithm, claims } = unsized;
  checkUploadSize(leastBytes);
  const payload = { awaitsGoAhead: false, checksumAlgorithm, claims, cipherKey: target.cipherKey };
  const wholeBytes = leastBytes > PIECE_BYTES ? 0 : pieceBytes(permit, 1);
  const opening = leastBytes > wholeBytes ? [] : [await body.gather(wholeBytes + 1)];
  const firstBytes = Math.max(leastBytes, opening[0]?.length ?? 0);
  const place = await stores.placeFor(target.storageClass);
  if (firstBytes <= wholeBytes) {
    const whole = { ...payload, sizeBytes: firstBytes, open: () => opening };
    return intake.storeObject(target, await intake.sourceOf(tenantId, whole, "put", "object", place));
  }

  const store = await stores.of(place);
  const contentId = timeOrderedId();
  /** Only the whole body is hashed, so a piece has no digests. */
  const pieceOf = (partNumber: number, sizeBytes: number): Part => {
    const blobId = timeOrderedId();
    return { tenantId, contentId, partNumber, blobId, sizeBytes, etag: "", checksum: null, modifiedAtMs: 0 };
  };
  const first = pieceOf(1, firstBytes);
  const reservation = { bucketId, key: target.key, contentId, contentType: target.headers["content-type"] };
  async function* open() {
    yield* opening.splice(0);
    yield* body.take(Infinity);
  }
  const deliver = () =>
    intake.hashing(tenantId, { ...payload, sizeBytes: Infinity, open }, async (blocks) => {
      const hashed = new StreamSplitter(blocks);
      await putBlob(store, first, hashed.take(firstBytes));
      for (let partNumber = 2; ; partNumber++) {
        const bytes = await hashed.gather(pieceBytes(permit, partNumber));
        if (bytes.length === 0) return;
        const part = pieceOf(partNumber, bytes.length);
        await committer.submit("growReservation", tenantId, { ...reservation, part }, RESERVING);
        await putBlob(store, part, bytes);
      }
    });
  return intake.storeObject(target, {
    cause: "put",
    store,
    ...partsContent(contentId, firstBytes, place),
    parts: [first],
    deliver,
  });
}
