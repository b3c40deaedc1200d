import { formatSize } from "../../base/sizes.ts";
import type { Summary } from "../../recovery/summary.ts";
import { type ConfirmOptions, confirm } from "../confirm.ts";
import type { Format } from "../output.ts";
import { printable } from "../printable.ts";
import { plural } from "../reports.ts";

export interface PlanOptions extends ConfirmOptions {
  format: Format;
}

/** Words for people. They go to standard error if standard output is for a program. */
export function say({ format }: PlanOptions, ...lines: (string | false | null | undefined)[]): void {
  const text = lines.flatMap((line) => (line ? printable(line) : [])).join("\n");
  if (text) console[format === "table" ? "log" : "error"](text);
}

/** Shows a plan, and tells whether to carry it out. */
export function agree(options: PlanOptions, ...lines: (string | false | null | undefined)[]): Promise<boolean> {
  say(options, ...lines);
  return confirm(options, "Go on?");
}

export const describeHoldings = ({ tenants, buckets, objects, bytes }: Summary): string =>
  `${plural(tenants, "tenant")}, ${plural(buckets, "bucket")} and ${plural(objects, "object")} of ${formatSize(bytes)}`;
