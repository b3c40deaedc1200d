// A database, a store and a secret belong together. A start with a mismatched set is refused.
import { randomBytes } from "node:crypto";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { explain, hasCode } from "../base/errors.ts";
import { randomId } from "../base/ids.ts";
import { type Settings, storeLocation } from "../base/settings.ts";
import { syncPath } from "../blobs/disk.ts";
import { findEnclosingMark, MARK_KEY, readMark, writeMark } from "../blobs/mark.ts";
import type { BlobStore } from "../blobs/store.ts";
import type { Db } from "../db/connect.ts";
import type { Session } from "../db/database.ts";
import { readFact, replaceFact, settleFact } from "../db/queries/deployment.ts";
import { Vault } from "../identity/vault.ts";

/** Why this store is not this database's, if it is not. A store that neither has claimed may become so. */
export async function checkStoreOwner(
  reader: Session,
  store: BlobStore,
): Promise<{ isMarked: boolean; objection: string | undefined }> {
  // In this order, since a replica that is starting too marks the store before it records it.
  const recorded = await readFact(reader, "store");
  const mark = await readMark(store);
  const id = await readFact(reader, "id");
  let objection: string | undefined;
  if (mark !== undefined && mark !== id) {
    objection = `The store ${store.location} belongs to another deployment (${mark}). Point Plimsoll at that deployment's database, or choose another PLIMSOLL_STORE.`;
  } else if (mark === undefined && recorded !== null) {
    objection = `This database keeps its objects in ${recorded}, but ${store.location} does not hold its mark, "${MARK_KEY}". Check PLIMSOLL_STORE and its endpoint, and that the disk is mounted.`;
  }
  return { isMarked: mark !== undefined, objection };
}

/** A store that has moved, mark and all, is accepted at its new place. */
export async function claimStore(db: Db, store: BlobStore, settings: Settings): Promise<void> {
  const id = await settleFact(db, "id", randomId() + randomId());
  try {
    let { isMarked, objection } = await checkStoreOwner(db.reader, store);
    if (!objection && !isMarked) {
      const enclosing = await findEnclosingMark(storeLocation(settings));
      if (enclosing)
        throw new Error(
          `${store.location} lies inside ${enclosing}, which another deployment owns. Choose a prefix outside it.`,
        );
      await writeMark(store, id);
      ({ objection } = await checkStoreOwner(db.reader, store));
    }
    if (objection) throw new Error(objection);
  } catch (error) {
    if (!hasCode(error, "StoreUnavailable")) throw error;
    throw new Error(
      `Cannot use the store ${store.location}: ${explain((error as Error).cause)}. Run \`plimsoll doctor\` with the same settings.`,
    );
  }
  await replaceFact(db, "store", store.location);
}

export async function openVault(db: Db, { secret: configured, dataDir }: Settings): Promise<Vault> {
  const path = join(dataDir, "secret");
  let secret =
    configured ??
    (
      await readFile(path, "utf8").catch((error) => (hasCode(error, "ENOENT") ? undefined : Promise.reject(error)))
    )?.trim();
  if (!secret && (await readFact(db.reader, "secretFingerprint")) === null) {
    secret = randomBytes(32).toString("hex");
    await mkdir(dataDir, { recursive: true, mode: 0o700 });
    await writeFile(path, `${secret}\n`, { mode: 0o600, flush: true });
    await syncPath(dataDir);
  }
  const vault = secret ? new Vault(secret) : undefined;
  if (vault && (await settleFact(db, "secretFingerprint", vault.fingerprint)) === vault.fingerprint) return vault;
  throw new Error(
    `This database's S3 keys were encrypted with another secret. Set PLIMSOLL_SECRET to that of its first start; if none was set then, it is in the file "secret" in that process's data folder.`,
  );
}
