import type { Transport, WorkOptions } from "../../client/transport.ts";
import type * as api from "./schemas.ts";

export type {
  Adoption,
  AdoptionAmount,
  AdoptionHistory,
  AdoptionPlan,
  AdoptionQuery,
  AdoptionTally,
  FolderQuery,
  NewAdoption,
  ReleasedAdoption,
  TenantFolders,
} from "./schemas.ts";

export const adoptions = (transport: Transport) => ({
  /** The folders that a pattern such as `{tenant}/` gives to tenants. Each can then be adopted. */
  folders: (query: api.FolderQuery, options?: WorkOptions): Promise<api.TenantFolders> =>
    transport.work("POST /adoptions/folders", { body: query }, options),
  /** Changes nothing. */
  plan: (query: api.AdoptionQuery, options?: WorkOptions): Promise<api.AdoptionPlan> =>
    transport.work("POST /adoptions/plan", { body: query }, options),
  /** Afterwards, deleting one of the objects deletes its original. A later call catches up with the source. */
  adopt: (adoption: api.NewAdoption, options?: WorkOptions): Promise<api.AdoptionTally> =>
    transport.work("POST /adoptions", { body: adoption }, options),
  list: (): AsyncIterable<api.Adoption> => transport.list("GET /adoptions"),
  /** What was deleted or revoked under a tenant's name, which an import must not bring back. The tenant need not exist. */
  history: (tenant: string): Promise<api.AdoptionHistory> =>
    transport.call("GET /adoptions/history", { query: { tenant } }),
  /** Takes the adopted objects out of a bucket, and leaves their originals. For a deleted bucket, give its source's address. */
  release: (
    bucket: string,
    { dryRun, ...options }: WorkOptions & { dryRun?: boolean } = {},
  ): Promise<api.ReleasedAdoption> => transport.work("POST /adoptions/release", { body: { bucket, dryRun } }, options),
});
