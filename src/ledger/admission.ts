// Whether a write may begin. Everything that adds bytes is admitted here.
import { checkRoom, type Demand } from "./accounts.ts";
import type { Txn } from "./command.ts";
import { creditHolder, partsInFlight, replaceableBytes, uploadBytes } from "./credit.ts";
import { isBacklogged } from "./garbage.ts";
import { Refusal } from "./refusal.ts";
import type { Bucket, Upload } from "./rows.ts";
import { MINUTE_MS } from "./time.ts";
import { abandonUpload } from "./unfinished.ts";
import { replaceable } from "./versions.ts";

const IDLE_HOLDER_MS = 5 * MINUTE_MS;

/** The terms of a write: what it would add, and how much it would be let off. */
type Quote = Demand & { grantedBytes: number };

export function admitObject(txn: Txn, bucket: Bucket, key: string, sizeBytes: number): Quote | Refusal {
  const replaced = replaceable(txn, bucket, key);
  const grantedBytes = Math.min(sizeBytes, replaced?.sizeBytes ?? 0);
  const quote = { bytes: sizeBytes - grantedBytes, objects: replaced ? 0 : 1, objectBytes: sizeBytes, grantedBytes };
  return admit(txn, bucket, quote, creditHolder(txn, bucket, key), quote);
}

/** `addedBytes` is net of the part that it replaces. The quote's `grantedBytes` is for the whole upload. */
export function admitPart(txn: Txn, bucket: Bucket, upload: Upload, addedBytes: number): Quote | Refusal {
  const creditBytes = Math.min(uploadBytes(txn, upload) + addedBytes, replaceableBytes(txn, bucket, upload.key));
  const asHolder = {
    bytes: addedBytes - (creditBytes - upload.creditBytes),
    objects: 0,
    grantedBytes: Math.max(upload.grantedBytes, creditBytes),
  };
  const holder = creditHolder(txn, bucket, upload.key);
  if (!holder || holder === upload) return admit(txn, bucket, asHolder, undefined, asHolder);
  const older = holder.createdAtMs <= upload.createdAtMs ? holder : undefined;
  return admit(txn, bucket, { bytes: addedBytes, objects: 0, grantedBytes: 0 }, older, asHolder);
}

/** Tries `quote`. Failing that, aborts an idle holder of the key's credit if `quoteWithoutHolder` would then fit. */
function admit(
  txn: Txn,
  bucket: Bucket,
  quote: Quote,
  holder: Upload | undefined,
  quoteWithoutHolder: Quote,
): Quote | Refusal {
  if (isBacklogged(txn.tenant)) return new Refusal("SlowDown");
  const refusal = checkRoom(txn, bucket, quote);
  if (!refusal) return quote;

  if (!holder || holder.activeAtMs > txn.nowMs - IDLE_HOLDER_MS || partsInFlight(txn, holder).length > 0)
    return refusal;
  if (checkRoom(txn, bucket, { ...quoteWithoutHolder, freedBytes: holder.partBytes - holder.creditBytes }))
    return refusal;
  abandonUpload(txn, bucket, holder);
  return quoteWithoutHolder;
}
