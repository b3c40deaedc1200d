// Transitions are a job apart from expiry, so that a long copy or a store that is down delays no deletion.
import pMap from "p-map";
import { plansInForce } from "../../accounts/plans.ts";
import { tenantById } from "../../accounts/queries.ts";
import { BEFORE_ALL_VERSIONS, fullVersions, type ListedVersion, scanVersions } from "../../accounts/scans.ts";
import { explain, hasCode } from "../../base/errors.ts";
import { DAY_MS, dayOf, HOUR_MS } from "../../base/time.ts";
import { hasStore } from "../../content/location.ts";
import { takeBytes } from "../../content/moves/budget.ts";
import type { Job, Turn } from "../../kernel/jobs/job.ts";
import { isAdopted, storeIdOf } from "../../ledger/content.ts";
import type { StorageClass } from "../../ledger/storage-classes.ts";
import { isOffered } from "../../objects/classes.ts";
import { nextLifecycle } from "./queries.ts";
import { targetsOf, transitionsAmong } from "./rules.ts";
import { firstVersion, paced, placeAfter, stretchOf, type VersionPlace } from "./walk.ts";

type BucketRules = NonNullable<Awaited<ReturnType<typeof nextLifecycle>>>;
type Due = ListedVersion & { target: StorageClass };

interface Pass {
  day: number;
  bucketId: string;
  place?: VersionPlace | undefined;
  /** Whether any bucket has had a transition. */
  isNeeded: boolean;
  /** The routes on which a store has failed. The rest of the pass leaves them out. */
  failedRoutes: string[];
}

/** Moves versions to colder classes as the rules are set, and after each midnight UTC. */
export const transition: Job = {
  name: "transition",
  role: "gateway",
  order: 35,
  concurrency: 4,
  irreversible: true,
  goesByDate: true,
  async run(turn) {
    const { reader, tenantId, nowMs } = turn;
    const pass: Pass = turn.cursor
      ? JSON.parse(turn.cursor)
      : { day: dayOf(nowMs), bucketId: "", isNeeded: false, failedRoutes: [] };
    const bucket = await nextLifecycle(reader, tenantId, pass.bucketId);
    if (!bucket) {
      const retryAtMs = pass.failedRoutes.length > 0 ? nowMs + HOUR_MS : Infinity;
      return { nextAtMs: pass.isNeeded ? Math.min(retryAtMs, (pass.day + 1) * DAY_MS) : null };
    }
    const place = await movePage(
      turn,
      bucket,
      (bucket.bucketId === pass.bucketId && pass.place) || firstVersion(),
      pass,
    );
    // An id with a suffix sorts after that bucket and before the next, so the cursor moves on.
    return { cursor: JSON.stringify({ ...pass, bucketId: place ? bucket.bucketId : `${bucket.bucketId}+`, place }) };
  },
};

/** Returns where to go on, or nothing at the end of the bucket. */
async function movePage(
  turn: Turn,
  bucket: BucketRules,
  from: VersionPlace,
  pass: Pass,
): Promise<VersionPlace | undefined> {
  const moving = bucket.rules.filter((rule) => rule.isEnabled && targetsOf(rule).length > 0);
  pass.isNeeded ||= moving.length > 0;
  const stretch = stretchOf(moving, from.key, from.after, BEFORE_ALL_VERSIONS);
  if (!stretch) return undefined;
  const offered = await offeredAmong(turn, moving.flatMap(targetsOf));
  const dueAmong = (rows: ListedVersion[], { descent }: VersionPlace) =>
    transitionsAmong(bucket.rules, paced(turn.tenantId, bucket.rules, rows), descent, turn.nowMs, offered);

  const rows = await scanVersions(turn.reader, bucket, stretch);
  const walked = structuredClone(from);
  const due = (await dueAmong(rows, walked)).filter((row) => !pass.failedRoutes.includes(routeOf(bucket, row)));
  const taken = takeBytes(due);
  for (const route of new Set(taken.map((row) => routeOf(bucket, row)))) {
    const some = taken.filter((row) => routeOf(bucket, row) === route);
    if (!(await move(turn, bucket, some))) pass.failedRoutes.push(route);
  }
  const last = taken.length < due.length ? taken.at(-1) : undefined;
  if (!last) return placeAfter(stretch, rows, walked.descent);
  // The walk is taken again, only as far as the turn got.
  await dueAmong(rows.slice(0, rows.findIndex(({ position }) => position === last.position) + 1), from);
  return { ...from, key: last.key, after: last.position };
}

/** Where a version's bytes come from, and the class that they go to. */
const routeOf = ({ bucketId }: BucketRules, row: Due) =>
  `${hasStore(row) ? `store/${storeIdOf(row)}` : isAdopted(row) ? `source/${bucketId}` : "database"} ${row.target}`;

/** A plan or a store may have changed since the rules were accepted. */
async function offeredAmong(turn: Turn, classes: StorageClass[]): Promise<Set<StorageClass>> {
  const { reader, stores, settings } = turn;
  const tenant = await tenantById(reader, turn.tenantId);
  if (!tenant) return new Set();
  const plan = (await plansInForce(reader, [tenant], settings.fallbackPlan)).planOf(tenant);
  const offered = await pMap(new Set(classes), async (name) => ((await isOffered(stores, plan, name)) ? [name] : []));
  return new Set(offered.flat());
}

/** Moves versions that have one route, and tells whether the stores let it. A damaged one stays, and raises an alert. */
async function move(turn: Turn, bucket: BucketRules, due: Due[]): Promise<boolean> {
  const { reader, stores, mover, log, tenantId } = turn;
  const storageClass = due[0]?.target ?? "";
  const listedClasses = new Map(due.map((row) => [row.position, row.storageClass]));
  const versions = (await fullVersions(reader, bucket, due)).filter(
    (row) => row.storageClass === listedClasses.get(row.position),
  );
  try {
    await mover.move(turn, versions, { place: await stores.placeFor(storageClass), storageClass });
    return true;
  } catch (error) {
    if (!hasCode(error, "StoreUnavailable") && !hasCode(error, "DiskFull")) throw error;
    log.warn(
      { tenantId, storageClass, cause: explain(error) },
      "a transition failed, and will be tried again in an hour",
    );
    return false;
  }
}
