import type * as api from "../admin/schemas/adoptions.ts";
import type { Transport, WorkOptions } from "./transport.ts";

export type {
  Adoption,
  AdoptionAmount,
  AdoptionPlan,
  AdoptionQuery,
  AdoptionTally,
  NewAdoption,
  ReleasedAdoption,
} from "../admin/schemas/adoptions.ts";

export const adoptionCalls = (transport: Transport) => ({
  /** Changes nothing. */
  plan: (query: api.AdoptionQuery, options?: WorkOptions) =>
    transport.work<api.AdoptionPlan>("/adoptions/plan", query, options),
  /** Afterwards, deleting one of the objects deletes its original. A later call catches up with the source. */
  adopt: (adoption: api.NewAdoption, options?: WorkOptions) =>
    transport.work<api.AdoptionTally>("/adoptions", adoption, options),
  list: () => transport.list<api.Adoption>("/adoptions"),
  /** Takes the adopted objects out of a bucket, and leaves their originals. A deleted one is named by its source's address. */
  release: (bucket: string, { dryRun, ...options }: WorkOptions & { dryRun?: boolean } = {}) =>
    transport.work<api.ReleasedAdoption>("/adoptions/release", { bucket, dryRun }, options),
});
