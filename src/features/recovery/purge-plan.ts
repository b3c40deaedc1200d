// What a purge would delete, and what would stop it.

import { renderLocked } from "../../api/schemas/locked.ts";
import type { Session } from "../../kernel/db/database.ts";
import type { Tenant } from "../../ledger/rows.ts";
import { isSampled } from "../../ledger/sampled.ts";
import { adoptionsOfTenant } from "../adopt/queries.ts";
import { addressOf as adoptedAddress } from "../adopt/rules.ts";
import { addressOf as watchedAddress, watchIdOf } from "../watch/samples.ts";
import { liveWatches, metersOf } from "./purge-queries.ts";

export async function planPurge(reader: Session, tenant: Tenant) {
  const { name, tenantId, live, buckets, usedObjects, usedBytes } = tenant;
  const metering = (await metersOf(reader, tenantId)).filter((meter) => isSampled(meter) && meter.levelObjects > 0);
  const watches = (await liveWatches(reader)).filter(({ watchId }) =>
    metering.some((meter) => watchIdOf(meter) === watchId),
  );
  return {
    ...{ tenant: name, id: tenantId, isDeleted: !live, buckets, objects: usedObjects, bytes: usedBytes },
    adopted: (await adoptionsOfTenant(reader, tenantId)).map(adoptedAddress),
    watched: watches.map(watchedAddress),
    locked: renderLocked(tenant, await reader.nowMs()),
  };
}
