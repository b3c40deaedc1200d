import type { Dialect } from "../database.ts";

export function adoptions(_: Dialect): string {
  return "";
}
