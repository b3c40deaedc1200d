import type { Dialect } from "../database.ts";

export function reconciliation(_: Dialect): string {
  return "";
}
