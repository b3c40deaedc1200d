import type { Dialect } from "../kernel/db/database.ts";
import { addColumns } from "./columns.ts";

export const boundedLoads = ({ types: { json } }: Dialect): string => `
    ${addColumns("folders", `counted_versions ${json}`)}
    create index uploads_credited on uploads (tenant_id, bucket_id, granted_bytes) where granted_bytes > 0;
    create index reservations_credited on reservations (tenant_id, bucket_id, granted_bytes) where granted_bytes > 0;`;
