import type { Dialect } from "../database.ts";

export function recovery(_: Dialect): string {
  return "";
}
