import type { Dialect } from "../database.ts";

export function statements(_: Dialect): string {
  return "";
}
