import type { Dialect } from "../database.ts";

export function delivery(_: Dialect): string {
  return "";
}
