import { PlimsollError, type Redactions } from "../base/errors.ts";
import { formatExactSizeIn, formatSizeIn, sizeBaseOf } from "../base/sizes.ts";
import { rfc3339, startOfMonthMs } from "../base/time.ts";
import type { Refusal } from "../kernel/refusal.ts";
import { limitNameOf } from "../ledger/limit-names.ts";
import { figuresOf, type InPriceUnit, type Overrun, type Overspend } from "../ledger/overruns.ts";
import { describeLocked } from "./locked.ts";

export function refusalError({ code, details, message }: Refusal): PlimsollError {
  if (message) return new PlimsollError(code, message);
  const overrun = details as Overrun | Overspend | undefined;
  return new PlimsollError(code, overrun && ("budget" in overrun ? describeOverspend(overrun) : describe(overrun)), {
    limit: overrun ? limitOf(overrun) : code === "SlowDown" ? "garbageBacklog" : undefined,
    redactions: overrun && ("budget" in overrun ? redactOverspend(overrun) : redactOverrun(overrun)),
    elements: overrun && { Limit: figuresOf(overrun).limit },
    figures: overrun && shownFiguresOf(overrun),
  });
}

/** The size of the service allowance is not shown to tenants. */
function shownFiguresOf(overrun: Overrun | Overspend) {
  const { scope, limit, ...amounts } = figuresOf(overrun);
  return { scope, limit, ...(limit !== "serviceAllowance" && amounts) };
}

const limitOf = (overrun: Overrun | Overspend): string =>
  "budget" in overrun ? overrun.budget : overrun.scope === "folder" ? `folder.${overrun.limit}` : overrun.limit;

const sizesIn = (unit: InPriceUnit["priceUnit"]) => ({
  brief: (bytes: number) => formatSizeIn(sizeBaseOf(unit), bytes),
  exact: (bytes: number) => formatExactSizeIn(sizeBaseOf(unit), bytes),
});

const howToRaise = (isOwners?: boolean) =>
  isOwners ? "raise this limit, which the account's owner set" : "ask for a higher limit";

/** Names the limit, its value, what holds the space, and what was asked. */
function describe({ scope, name, limit, limitValue, asked, held, locked, priceUnit, isOwners }: Overrun): string {
  const raise = howToRaise(isOwners);
  const { brief, exact } = sizesIn(priceUnit);
  const lockNote = locked ? ` ${describeLocked(locked, sizeBaseOf(priceUnit))}` : "";
  const opening = `Quota exceeded for ${scope} "${name}": the ${limitNameOf(limit)} is`;
  switch (limit.split(".")[0]) {
    case "maxBytesByKind":
    case "maxBytesPerObject":
      return `${opening} ${exact(limitValue)}, and this object has ${exact(asked)}. Split it, or ${raise}.`;
    case "maxBuckets":
      return `${opening} ${limitValue}, it has ${held.buckets}, and this request adds ${asked}. Delete a bucket, or ${raise}.`;
    case "maxOverheadBytes":
      return `${opening} ${exact(limitValue)}; the records of its keys, headers, tags, delete markers and unfinished uploads take ${brief(held.overheadBytes)}; this request needs ${exact(asked)} more. Remove some small objects, old versions or delete markers, abort unfinished uploads, or ${raise}.`;
    case "maxObjects":
    case "totalMaxObjects": {
      const holders = `it has ${held.usedObjects} stored (old versions included) and ${held.reservedObjects} being uploaded`;
      return `${opening} ${limitValue}; ${holders}; this request adds ${asked}.${lockNote} Delete some, or ${raise}.`;
    }
    default: {
      const shares = {
        "current objects": held.usedBytes - held.noncurrentBytes,
        "old versions": held.noncurrentBytes,
        "unfinished multipart uploads": held.partBytes,
        "uploads in flight": held.reservedBytes,
      };
      const holders = Object.entries(shares).flatMap(([holder, bytes]) =>
        bytes > 0 ? `${holder} hold ${brief(bytes)}` : [],
      );
      const advice =
        asked > limitValue ? raise.replace(/^./, (first) => first.toUpperCase()) : `Free some space, or ${raise}`;
      return `${opening} ${exact(limitValue)}; ${holders.join(", ") || "nothing is stored"}; this request needs ${exact(asked)} more.${lockNote} ${advice}.`;
    }
  }
}

function describeOverspend({ budget, name, month, limitValue, spent, asked, priceUnit }: Overspend): string {
  const resets = `It resets at ${rfc3339(startOfMonthMs(month + 1))}.`;
  // The size of the service allowance is not shown to tenants.
  if (budget === "serviceAllowance")
    return `Quota exceeded for the service: this month's allowance of writes is spent. ${resets}`;
  const show = budget === "monthlyEgressBytes" ? sizesIn(priceUnit).exact : String;
  return `Quota exceeded for tenant "${name}": the ${limitNameOf(budget)} is ${show(limitValue)}; ${show(spent)} spent; this request needs ${show(asked)} more. ${resets}`;
}

function redactOverrun({ scope, name, limit, limitValue, priceUnit, isOwners }: Overrun): Redactions {
  // A cap on one object says nothing of what is stored, and its sender needs to know it.
  if (limit === "maxBytesPerObject" || limit.startsWith("maxBytesByKind"))
    return { about: { scope: "object" }, bare: "Quota exceeded: this object is larger than the bucket's owner takes." };
  const value = limit.endsWith("Bytes") ? sizesIn(priceUnit).exact(limitValue) : limitValue;
  return {
    about: { scope, name },
    limitOnly: `Quota exceeded for ${scope} "${name}": the ${limitNameOf(limit)} is ${value}. Free some space, or ${howToRaise(isOwners)}.`,
    bare: "Quota exceeded: the bucket's owner has no room for this. Let them know.",
  };
}

function redactOverspend({ budget }: Overspend): Redactions | undefined {
  if (budget === "serviceAllowance") return undefined;
  const spent = budget === "monthlyEgressBytes" ? "downloads" : "uploads";
  const bare = `Quota exceeded: the bucket's owner has no ${spent} left this month.`;
  return { about: { scope: "tenant" }, limitOnly: bare, bare };
}
