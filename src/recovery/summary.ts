import { formatSize } from "../base/sizes.ts";
import type { Session } from "../db/database.ts";
import { readFact } from "../db/queries/deployment.ts";
import { summarise } from "../db/queries/recovery.ts";

/** Whose a database is, and how much it holds. */
export interface Summary extends Awaited<ReturnType<typeof summarise>> {
  deploymentId: string | null;
  secretFingerprint: string | null;
}

export const summaryOf = async (session: Session): Promise<Summary> => ({
  deploymentId: await readFact(session, "id"),
  secretFingerprint: await readFact(session, "secretFingerprint"),
  ...(await summarise(session)),
});

/** `1 tenant`, `1,200 objects`. */
export const counted = (count: number, noun: string): string =>
  `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;

export const describeHoldings = ({ tenants, buckets, objects, bytes }: Summary): string =>
  `${counted(tenants, "tenant")}, ${counted(buckets, "bucket")} and ${counted(objects, "object")} of ${formatSize(bytes)}`;
