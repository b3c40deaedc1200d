// The history of the schema. It is one numbered list for all features, since a database has one version.

import type { Migration } from "../kernel/db/migrate.ts";
import { ledger } from "./001-ledger.ts";
import { slotsAndPlans } from "./002-slots-and-plans.ts";
import { reconciliation } from "./003-reconciliation.ts";
import { watches } from "./004-watches.ts";
import { statements } from "./005-statements.ts";
import { delivery } from "./006-delivery.ts";
import { folders } from "./007-folders.ts";
import { bucketFeatures } from "./008-bucket-features.ts";
import { logins } from "./009-logins.ts";
import { adoptions } from "./010-adoptions.ts";
import { blockSums } from "./011-block-sums.ts";
import { planExpiry } from "./012-plan-expiry.ts";
import { monthReview } from "./013-month-review.ts";
import { overhead } from "./014-overhead.ts";
import { pastNames } from "./015-past-names.ts";
import { clock } from "./016-clock.ts";
import { scopes } from "./017-scopes.ts";
import { invoices } from "./018-invoices.ts";
import { stores } from "./019-stores.ts";
import { priceTerms } from "./020-price-terms.ts";
import { sharing } from "./021-sharing.ts";
import { locksAndEvents } from "./022-locks-and-events.ts";
import { packs } from "./023-packs.ts";
import { journal } from "./024-journal.ts";
import { scrubs } from "./025-scrubs.ts";
import { restores } from "./026-restores.ts";
import { encryption } from "./027-encryption.ts";
import { frozen } from "./028-frozen.ts";
import { selfBoost } from "./029-self-boost.ts";
import { owners } from "./030-owners.ts";
import { invitations } from "./031-invitations.ts";
import { resumableSlots } from "./032-resumable-slots.ts";
import { grantNames } from "./033-grant-names.ts";
import { keyIds } from "./034-key-ids.ts";
import { boundedLoads } from "./035-bounded-loads.ts";

/** Migration N is at index N − 1. A released one is never edited. */
export const MIGRATIONS: Migration[] = [
  ledger,
  slotsAndPlans,
  reconciliation,
  watches,
  statements,
  delivery,
  folders,
  bucketFeatures,
  logins,
  adoptions,
  blockSums,
  planExpiry,
  monthReview,
  overhead,
  pastNames,
  clock,
  scopes,
  invoices,
  stores,
  priceTerms,
  sharing,
  locksAndEvents,
  packs,
  journal,
  scrubs,
  restores,
  encryption,
  frozen,
  selfBoost,
  owners,
  invitations,
  resumableSlots,
  grantNames,
  keyIds,
  boundedLoads,
];

export const SCHEMA_VERSION = MIGRATIONS.length;
