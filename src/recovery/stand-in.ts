// A backup, and a database that has moved, still match the store's mark. A server on either would take blobs that
// are newer objects by now for abandoned uploads, and delete them. So each says what it is, and is refused.
import type { Session } from "../db/database.ts";
import { clearFact, readFact, writeFact } from "../db/queries/deployment.ts";

const SIGNS = {
  backupOf: (at: string) => `This database is a backup, taken at ${at}. Bring it back with \`plimsoll restore FILE\`.`,
  movedTo: (place: string) =>
    `This database has moved to ${place}. Set PLIMSOLL_DATABASE_URL to that or, to go back to this one as it was, run \`plimsoll restore\` on its file.`,
};

type Sign = keyof typeof SIGNS;

const SIGN_NAMES = Object.keys(SIGNS) as Sign[];

export async function refuseStandIn(reader: Session): Promise<void> {
  for (const sign of SIGN_NAMES) {
    const value = await readFact(reader, sign);
    if (value !== null) throw new Error(SIGNS[sign](value));
  }
}

export const backupSign = (takenAt: string) => writeFact("backupOf", takenAt);

export const movedSign = (place: string) => writeFact("movedTo", place);

export const takeDownSigns = SIGN_NAMES.map(clearFact);
