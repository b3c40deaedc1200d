import pMap from "p-map";
import type { Session } from "../../db/database.ts";
import { meteredTenantIds } from "../../db/queries/watches.ts";
import type { ClassFigures, Watch } from "../../ledger/rows/watches.ts";
import { meteredBucketOf, type SampleTimes } from "../../ledger/samples.ts";
import type { Submit } from "../../objects/slots.ts";
import type { ScanState } from "./scan.ts";

/** Few enough that uploads do not wait long behind them. */
export const TENANTS_AT_ONCE = 128;

/** A sample under way. */
export interface SavedScan {
  revision: number;
  takenAtMs: number;
  savedAtMs: number;
  scan: ScanState;
  /** Set before any tenant's sample is recorded, so that a second try gives the rest the same time. */
  atMs?: number;
}

interface Recorder {
  reader: Session;
  submitFor(tenantId: string): Submit;
  stopping: AbortSignal;
}

/** A tenant that the watch meters, and that has no sample, now has nothing there. */
export async function recordSamples(
  { reader, submitFor, stopping }: Recorder,
  watch: Watch,
  samples: Map<string, ClassFigures[]>,
  times: SampleTimes,
): Promise<void> {
  const tenantIds = new Set([...samples.keys(), ...(await meteredTenantIds(reader, watch))]);
  const record = (tenantId: string) =>
    submitFor(tenantId)("recordSample", {
      bucket: meteredBucketOf(watch, tenantId),
      classes: samples.get(tenantId) ?? [],
      ...times,
    });
  await pMap(tenantIds, record, { concurrency: TENANTS_AT_ONCE, signal: stopping });
}

/** Brings the meters of a removed watch to zero, as of its removal. */
export const endMeters = (recorder: Recorder, watch: Watch, atMs: number): Promise<void> =>
  recordSamples(recorder, watch, new Map(), { atMs, previousAtMs: atMs, sinceMs: 0 });
