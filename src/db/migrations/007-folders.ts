import type { Dialect } from "../database.ts";

export function folders(_: Dialect): string {
  return "";
}
