// An alert as users see it, in the API, in a webhook and in mail.

import type { Owner } from "../../accounts/owners.ts";
import { formatSize, formatSizeIn, sizeBaseOf } from "../../base/sizes.ts";
import { rfc3339 } from "../../base/time.ts";
import { SERVICE_ID } from "../../kernel/scopes.ts";
import { limitNameOf } from "../../ledger/limit-names.ts";
import type { InPriceUnit } from "../../ledger/overruns.ts";
import type { Alert, AlertDetails, Gauge } from "./rows.ts";

type Typed<Each> = Each extends AlertDetails
  ? { type: Each["type"]; data: Omit<Each, "type" | keyof InPriceUnit> }
  : never;

export type Notice = Typed<AlertDetails> & {
  id: string;
  timestamp: string;
  tenant: string | null;
  externalId: string | null;
  message: string;
};

export function noticeOf({ tenantId, number, atMs, news }: Alert, owner: Owner): Notice {
  const { type, priceUnit: _, ...data }: AlertDetails & InPriceUnit = news;
  const tenant = tenantId === SERVICE_ID ? null : owner.name;
  return {
    // With its time, since a restored database gives numbers out again.
    id: `${tenantId}-${number}-${atMs.toString(36)}`,
    type,
    timestamp: rfc3339(atMs),
    tenant,
    externalId: owner.externalId ?? null,
    message: messageOf(news, tenant),
    data,
  } as Notice;
}

function messageOf(news: AlertDetails, tenant: string | null): string {
  switch (news.type) {
    case "limit.threshold": {
      const amounts = `${amountOf(news, news.used)} of ${amountOf(news, news.limitValue)}`;
      return `${subjectOf(news, tenant)} has reached ${news.percent}% of its ${limitOf(news)}: ${amounts}.`;
    }
    case "limit.refusal": {
      const limit = `the ${limitOf(news)} is ${amountOf(news, news.limitValue)}`;
      return `${subjectOf(news, tenant)} refused a request for ${amountOf(news, news.asked)}: ${limit}.`;
    }
    case "slot.settled":
      return `The slot for "${news.key}" in bucket "${news.bucket}" is ${news.state}${news.reason ? `: ${news.reason}` : ""}.`;
    case "drift.found": {
      const where = news.bucket ? `bucket "${news.bucket}"` : tenant ? `tenant "${tenant}"` : "the service";
      const what =
        news.check === "counters" ? "The counters differed from the rows" : "The store differs from the ledger";
      return `${what} for ${where}, by ${formatSize(Math.abs(news.driftBytes))} and ${countOf(Math.abs(news.driftObjects), "object")}.`;
    }
    case "damage.found":
      return `The stored bytes of "${news.key}" in bucket "${news.bucket}" ${news.problem === "changed" ? "have changed" : "are missing"}, so reading them fails. Restore them from a backup of the store, or upload the object again.`;
    case "maintenance.paused":
      return `The job ${news.job} is paused after failing with ${news.code}. Mend the cause, then run \`plimsoll maintenance resume --all\`.`;
    case "plan.expired": {
      const billing = news.isPriced ? "" : ", which has no prices, so its usage is not billed";
      return `The plan "${news.plan}" of tenant "${tenant}" has expired. It is now on "${news.fallbackPlan}"${billing}. The stricter limits of the two apply. To renew, run \`plimsoll tenant update ${tenant} --plan ${news.plan}\`.`;
    }
    case "clock.doubted":
      return `The clock has leapt from ${news.believedTime} to ${news.clockTime}. Plimsoll keeps its own time for now, and deletes and closes nothing. Set the clock right or, if it is right, run \`plimsoll clock accept\`.`;
    case "database.restored":
      return `The database ${news.kind === "suspected" ? "may have" : "has"} gone back, and lost changes that were acknowledged. Revocations were applied again, and deletions and closings are paused. Run \`plimsoll reconcile\`, and then \`plimsoll maintenance resume --all\`.`;
    case "month.unpriced":
      return `${news.month} has usage with no price in ${countOf(news.unpricedStatements, "statement")}, which can never be billed once the month closes at ${news.closesAt}. See \`plimsoll statement unpriced\`.`;
    case "month.closed":
      return `The statements of ${news.month} are final.`;
  }
}

export function subjectOf({ bucket, prefix }: Gauge, tenant: string | null): string {
  if (prefix !== null) return `Folder "${prefix}" in bucket "${bucket}"`;
  return bucket === null ? `Tenant "${tenant}"` : `Bucket "${bucket}"`;
}

const limitOf = ({ limit }: Gauge) => limitNameOf(limit) ?? limit;

function amountOf({ limit, priceUnit }: Gauge, amount: number): string {
  if (limit.includes("Bytes")) return formatSizeIn(sizeBaseOf(priceUnit), amount);
  return countOf(amount, limit.endsWith("Objects") ? "object" : limit === "maxBuckets" ? "bucket" : "work unit");
}

const countOf = (count: number, unit: string) => `${count.toLocaleString("en")} ${unit}${count === 1 ? "" : "s"}`;
