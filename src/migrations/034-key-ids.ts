import type { Dialect } from "../kernel/db/database.ts";
import { addColumns } from "./columns.ts";

export const keyIds = ({ types: { text } }: Dialect): string => addColumns("tenants", `key_id ${text}`);
