import type { Dialect } from "../database.ts";

export function watches(_: Dialect): string {
  return "";
}
