// A database is encrypted with one secret. A start with any other is refused, unless it also has that one as its old
// secret, which begins a rotation.

import { randomBytes } from "node:crypto";
import { rm } from "node:fs/promises";
import { Mismatch } from "../base/mismatch.ts";
import type { Settings } from "../base/settings.ts";
import { DiskStore } from "../content/stores/disk.ts";
import type { Connection } from "../kernel/connect.ts";
import type { Session } from "../kernel/db/database.ts";
import { readFact, settleFact } from "../kernel/facts.ts";
import { SERVICE_ID } from "../kernel/scopes.ts";
import { liveWriterIds } from "../kernel/writers.ts";
import { findVault, opensAll, readFingerprints, SECRET_FILE, secretPath, withSigningKey } from "./secret.ts";
import type { Vault } from "./vault.ts";

const unfinishedRotation = () =>
  new Mismatch(
    "This database's secret is being replaced, and some of its S3 keys may be encrypted with another secret.",
    "Set PLIMSOLL_SECRET to the new secret and PLIMSOLL_OLD_SECRET to the old one, and finish with `plimsoll secret rotate`.",
  );

export const wrongSecret = () =>
  new Mismatch(
    "This database's S3 keys were encrypted with another secret.",
    `Set PLIMSOLL_SECRET to that of its first start; if none was set then, it is in the file "${SECRET_FILE}" in that process's data folder. After a rotation it is the new secret, and an older backup also needs PLIMSOLL_OLD_SECRET.`,
  );

/** Changes nothing. Any secret will do for a database that has none yet. */
export async function checkSecret(reader: Session, settings: Settings): Promise<void> {
  const [vault, fingerprints] = [await findVault(settings), await readFingerprints(reader)];
  const isRotating = fingerprints.length > 1;
  if (isRotating && !(opensAll(vault, fingerprints) && fingerprints[0] === vault?.fingerprint))
    throw unfinishedRotation();
  if (!opensAll(vault, fingerprints)) throw wrongSecret();
}

/** From then on everything new is sealed with the new secret, and a start needs both. */
async function beginRotation(db: Connection, vault: Vault, old: Vault): Promise<void> {
  const carried = await readFact(db.reader, "sealedSigningKey");
  // In this order, since another replica may begin the rotation in between.
  if ((await readFact(db.reader, "secretFingerprint")) !== old.fingerprint) return;
  if (carried) old.useSigningKey(carried);
  await db.committer.submit("beginRotation", SERVICE_ID, {
    secretFingerprint: vault.fingerprint,
    oldSecretFingerprint: old.fingerprint,
    sealedSigningKey: old.sealSigningKeyFor(vault),
    writersBeforeRotation: db.isAlone ? "" : (await liveWriterIds(db.reader)).join(" "),
  });
}

/** The servers that still seal with the old secret. What they sealed after a rewrap would be lost with that secret. */
export async function countUnrestarted({ reader }: Connection): Promise<number> {
  const earlier = await readFact(reader, "writersBeforeRotation");
  return earlier ? (await liveWriterIds(reader)).filter((id) => earlier.split(" ").includes(id)).length : 0;
}

export async function openVault(db: Connection, settings: Settings): Promise<Vault> {
  // In this order, since a replica that shares the data folder writes the secret before its fingerprint.
  const isFirstStart = (await readFact(db.reader, "secretFingerprint")) === null;
  const mustGenerate = isFirstStart && !(await findVault(settings));
  if (mustGenerate) {
    const folder = await DiskStore.open(settings.dataDir);
    await folder.putIfAbsent(SECRET_FILE, Buffer.from(`${randomBytes(32).toString("hex")}\n`));
  }
  const vault = await findVault(settings);
  if (vault?.old) await beginRotation(db, vault, vault.old);
  const isSettled = vault && (await settleFact(db, "secretFingerprint", vault.fingerprint)) === vault.fingerprint;
  // Another replica was first. A secret that opens nothing must not be taken for the real one.
  if (mustGenerate && !isSettled) await rm(secretPath(settings), { force: true });
  await checkSecret(db.reader, settings);
  if (!isSettled) throw wrongSecret();
  return withSigningKey(db.reader, vault);
}
