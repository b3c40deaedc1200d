import type { Dialect } from "../database.ts";

export function logins(_: Dialect): string {
  return "";
}
