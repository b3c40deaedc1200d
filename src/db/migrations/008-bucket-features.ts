import type { Dialect } from "../database.ts";

export function bucketFeatures(_: Dialect): string {
  return "";
}
