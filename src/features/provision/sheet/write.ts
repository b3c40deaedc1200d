import { printList } from "../../../cli/output.ts";
import type { PlimsollClient } from "../../../client/index.ts";
import { BILLING } from "../row.ts";
import { writeSize } from "./cells.ts";

/** Tenants as CSV that `plimsoll apply` takes back. */
export function printSheet(client: PlimsollClient, leading: string[]): Promise<void> {
  async function* rows() {
    for await (const { totalMaxBytes, watchedPrefixes, ...tenant } of client.sheet.list())
      yield {
        ...tenant,
        totalMaxBytes: totalMaxBytes === null ? null : writeSize(totalMaxBytes),
        watchedPrefixes: watchedPrefixes.join(" | "),
      };
  }
  return printList("csv", rows(), [
    ...leading,
    "totalMaxBytes",
    "totalMaxObjects",
    "maxBuckets",
    "watchedPrefixes",
    ...BILLING,
    "mayPublish",
    "frozen",
  ]);
}
