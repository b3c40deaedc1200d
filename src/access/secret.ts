// The deployment's secret: configured, or generated into the data folder.
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { hasCode } from "../base/errors.ts";
import type { Settings } from "../base/settings.ts";
import type { Session } from "../kernel/db/database.ts";
import { readFact } from "../kernel/facts.ts";
import { Vault } from "./vault.ts";

declare module "../kernel/facts.ts" {
  interface Facts {
    /** Of the secret that is being replaced, while it may still seal something. */
    oldSecretFingerprint: string;
    /** Carried over from an earlier secret, so that what was signed stays valid. */
    sealedSigningKey: string;
    /** The ids, with spaces between, of the processes that were running when a rotation began. They lack the new secret. */
    writersBeforeRotation: string;
  }
}

export const SECRET_FILE = "secret";

export const secretPath = ({ dataDir }: Pick<Settings, "dataDir">): string => join(dataDir, SECRET_FILE);

/** The vault of the configured secret or else of the generated one, if there is either. */
export async function findVault({ secret, oldSecret, dataDir }: Settings): Promise<Vault | undefined> {
  const found =
    secret ??
    (await readFile(secretPath({ dataDir }), "utf8").then(
      (text) => text.trim(),
      (error) => (hasCode(error, "ENOENT") ? undefined : Promise.reject(error)),
    ));
  if (!found) return undefined;
  return new Vault(found, oldSecret && oldSecret !== found ? new Vault(oldSecret) : undefined);
}

/** The vault of a server that has started, and so has checked its secret. */
export async function readVault(reader: Session, settings: Settings): Promise<Vault> {
  const vault = await findVault(settings);
  if (!vault) throw new Error(`${secretPath(settings)} has gone.`);
  return withSigningKey(reader, vault);
}

export async function withSigningKey(reader: Session, vault: Vault): Promise<Vault> {
  const carried = await readFact(reader, "sealedSigningKey");
  if (carried) vault.useSigningKey(carried);
  return vault;
}

/** Of the secrets that a database needs: none before its first start, two during a rotation, and otherwise one. */
export async function readFingerprints(session: Session): Promise<string[]> {
  const found = [await readFact(session, "secretFingerprint"), await readFact(session, "oldSecretFingerprint")];
  return found.filter((fingerprint) => fingerprint !== null);
}

export const opensAll = (vault: Vault | undefined, fingerprints: string[]): boolean =>
  fingerprints.every((needed) => needed === vault?.fingerprint || needed === vault?.old?.fingerprint);
