// A sampled meter measures storage that Plimsoll does not serve. It shares the tables of buckets' meters and usage, and
// is told from them by its `bucketId` alone.
import { OPERATOR_ROWS } from "../kernel/db/table.ts";
import { metersTable } from "./tables.ts";

/** Sorts after every real bucket's id, which is hex. The test is a range so that an index can answer it. */
const PREFIX = "watch-";

export const sampledBucketId = (name: string): string => PREFIX + name;

export const isSampled = ({ bucketId }: { bucketId: string }): boolean => bucketId >= PREFIX;
const IS_SAMPLED_SQL = `bucket_id >= '${PREFIX}'`;
export const IS_EXACT_SQL = `bucket_id < '${PREFIX}'`;

export const sampledMeters = metersTable.by(["tenantId"], `and ${IS_SAMPLED_SQL}`).atMost(OPERATOR_ROWS);
