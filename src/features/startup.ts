import type { AdminServices, CoreServices } from "../api/api.ts";
import type { Session } from "../kernel/db/database.ts";
import type { FeatureServices } from "../kernel/feature.ts";
import type { Job } from "../kernel/jobs/job.ts";

/** A feature's steps in a server's start, in the order in which they are taken. One that throws stops the start. */
export interface Startup {
  /** Nothing has been written to the database yet. It may be asked twice, the first time before the migrations. */
  checkDatabase?(reader: Session): Promise<void>;
  /** The store is claimed. What this returns is closed after the last change to the database, and before the store. */
  guard?(
    parts: Pick<CoreServices, "db" | "store" | "log" | "revocations"> & { jobs: Job[] },
  ): Promise<{ close(): Promise<void> } | undefined>;
  /** Returns the feature's services. */
  open?(core: CoreServices): Promise<Partial<FeatureServices>>;
  /** The listeners are answering. */
  start?(services: AdminServices): Promise<void>;
  /** Whether a request to the admin listener shows, as any S3 request does, that a tenant wants the store. */
  wantsStore?(url: string): boolean;
}

declare module "../kernel/feature.ts" {
  interface Feature {
    startup?(): Promise<{ startup: Startup }>;
  }
}
