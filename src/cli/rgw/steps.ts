// What it takes to move one RGW user in, given what Plimsoll has already.
import { NewAccessKey, NewTenant, TenantChange } from "../../admin/schemas.ts";
import { formatExactSize } from "../../base/sizes.ts";
import type { S3Access } from "../../blobs/s3-client.ts";
import { AdminError, type PlimsollClient, type Tenant, type WorkOptions } from "../../client/index.ts";
import { BUCKET_NAME_RULE, isBucketName } from "../../objects/bucket-name.ts";
import { describeAmount, describeLeftBehind } from "../adoption-output.ts";
import type { RgwBucket, RgwUser } from "./admin-api.ts";
import { bucketLimitsOf, keysOf, PLAN_PREFIX, planOf, tenantLimitsOf } from "./terms.ts";

/** A `note` only informs. A `skip` is something that its user will lack. */
export interface Step {
  tenant: string;
  action: "create" | "import" | "limit" | "adopt" | "note" | "skip";
  what: string;
  run?(options: WorkOptions): Promise<unknown>;
}

type Draft = Omit<Step, "tenant">;

export interface Importer {
  admin: PlimsollClient;
  rgw: Pick<S3Access, "endpoint" | "region" | "credentials">;
  /** The bucket names that earlier users of this run will take. */
  claimed: Map<string, string>;
}

const skip = (what: string): Draft => ({ action: "skip", what });
const note = (what: string): Draft => ({ action: "note", what });

const ifThere = <Item>(found: Promise<Item>): Promise<Item | undefined> =>
  found.catch((error) => (error instanceof AdminError && error.status === 404 ? undefined : Promise.reject(error)));

async function collect<Item>(items: AsyncIterable<Item>): Promise<Item[]> {
  const all: Item[] = [];
  for await (const item of items) all.push(item);
  return all;
}

export async function stepsFor(importer: Importer, user: RgwUser): Promise<Step[]> {
  return (await draftsFor(importer, user)).map((draft) => ({ tenant: user.uid, ...draft }));
}

async function draftsFor(importer: Importer, user: RgwUser): Promise<Draft[]> {
  const { admin } = importer;
  const { uid } = user;
  // A suspended tenant can still read and delete, and RGW lets nobody read a suspended user's buckets.
  if (user.suspended) return [skip("the user, who is suspended in RGW")];
  const named = NewTenant.safeParse({ name: uid });
  if (!named.success) return [skip(`the user. ${named.error.issues[0]?.message}`)];

  const tenant = await ifThere(admin.tenants.get(uid));
  const keyIds = tenant ? (await collect(admin.keys.list(uid))).map(({ accessKeyId }) => accessKeyId) : [];
  if (tenant && !(await isSameCustomer(importer, user, keyIds)))
    return [
      skip(
        "the user, since a tenant with other keys or buckets has this name. If they are one, import a key of the user's",
      ),
    ];

  const drafts = [...profileSteps(admin, user, tenant), ...keySteps(admin, user, keyIds)];
  for (const bucket of user.buckets) drafts.push(...(await bucketSteps(importer, user, bucket)));

  // Last, since a user may have more buckets than it could make now.
  const limits = tenantLimitsOf(user);
  const held = tenant && (await admin.tenantQuota.get(uid));
  return [...drafts, ...limitSteps("the tenant", limits, held, () => admin.tenantQuota.update(uid, limits))];
}

/** Giving a namesake the user's keys would hand one customer another's data. */
async function isSameCustomer({ admin, rgw }: Importer, user: RgwUser, keyIds: string[]): Promise<boolean> {
  if (user.keys.some(({ access_key }) => keyIds.includes(access_key))) return true;
  if (keyIds.length === 0 && (await admin.stats.tenant(user.uid)).buckets === 0) return true;
  const sources = user.buckets.map(({ bucket }) => `s3://${bucket}/`);
  return (await collect(admin.adoptions.list())).some(
    ({ tenant, endpoint, source }) => tenant === user.uid && endpoint === rgw.endpoint && sources.includes(source),
  );
}

function profileSteps(admin: PlimsollClient, user: RgwUser, tenant: Tenant | undefined): Draft[] {
  const { uid: name } = user;
  const drafts: Draft[] = [];
  const { email } = TenantChange.safeParse({ email: user.email }).data ?? {};
  if (!tenant) drafts.push({ action: "create", what: "the tenant", run: () => admin.tenants.create({ name, email }) });
  if (user.email && !email) drafts.push(note(`"${user.email}" is not an email address, and is left out`));

  const plan = planOf(user);
  const isOnOwnPlan = tenant?.plan && !tenant.plan.startsWith(PLAN_PREFIX);
  if (isOnOwnPlan && plan)
    drafts.push(note(`new buckets get the limits of its plan "${tenant.plan}", not RGW's default`));
  if (isOnOwnPlan || (tenant?.plan ?? undefined) === plan?.name) return drafts;
  const run = async () => {
    if (plan && !(await ifThere(admin.plans.get(plan.name))))
      await admin.plans.put(plan.name, { bucketQuota: plan.bucketQuota });
    await admin.tenants.update(name, { plan: plan?.name ?? null });
  };
  return [...drafts, { action: "limit", what: `new buckets, by ${plan ? `the plan ${plan.name}` : "no plan"}`, run }];
}

function keySteps(admin: PlimsollClient, user: RgwUser, heldIds: string[]): Draft[] {
  const keys = keysOf(user);
  const imports = keys
    .filter(({ accessKeyId }) => !heldIds.includes(accessKeyId))
    .map((key): Draft => {
      const what = `the key ${key.accessKeyId}${key.actions ? `, to ${key.actions.join(" and ")} only` : ""}`;
      const fault = NewAccessKey.safeParse(key).error?.issues[0]?.message;
      return fault
        ? skip(`${what}. ${fault}`)
        : { action: "import", what, run: () => admin.keys.create(user.uid, key) };
    });
  return [
    ...imports,
    ...heldIds
      .filter((id) => !keys.some(({ accessKeyId }) => accessKeyId === id))
      .map((id) => note(`the key ${id} does not work in RGW, and works here until it is revoked`)),
    ...(user.swift_keys.length > 0 ? [note("its Swift keys are left out: Plimsoll speaks only S3")] : []),
  ];
}

async function bucketSteps({ admin, rgw, claimed }: Importer, user: RgwUser, found: RgwBucket): Promise<Draft[]> {
  const { bucket } = found;
  const left = (why: string) => [skip(`the bucket ${bucket}. ${why}`)];
  const byHand = "Give it another name with `plimsoll adopt`.";
  if (!isBucketName(bucket)) return left(`${BUCKET_NAME_RULE} ${byHand}`);
  if (claimed.has(bucket)) return left(`"${claimed.get(bucket)}" has one of that name. ${byHand}`);

  // The importer's key reads the bucket only if it is an admin's, so the owner's is preferred.
  const own = keysOf(user).find(({ actions }) => !actions);
  const source = {
    ...rgw,
    bucket: own || !found.tenant ? bucket : `${found.tenant}:${bucket}`,
    credentials: own ? { accessKeyId: own.accessKeyId, secretAccessKey: own.secretAccessKey } : rgw.credentials,
  };
  const request = { bucket, tenant: user.uid, source };
  const plan = await admin.adoptions.plan({ ...request, count: false }).catch((error) => {
    if (error instanceof AdminError && [400, 409].includes(error.status)) return error;
    throw error;
  });
  if (plan instanceof AdminError) return left(`${own ? "" : "Its owner has no key with all rights. "}${plan.message}`);
  claimed.set(bucket, user.uid);

  const { size = 0, num_objects = 0 } = found.usage["rgw.main"] ?? {};
  const limits = bucketLimitsOf(user, found);
  const held = plan.createsBucket ? undefined : await admin.bucketQuota.get(bucket);
  return [
    {
      action: "adopt",
      what: `the bucket ${bucket}${plan.catchesUp ? " again" : ""}, ${describeAmount({ objects: num_objects, bytes: size })}`,
      // RGW lets its users pass their limits, and what they have stored must all come.
      async run(options) {
        const { conflict, unusable, samples } = await admin.adoptions.adopt({ ...request, overLimits: true }, options);
        const leftOut = [conflict, unusable].reduce(
          (sum, { objects, deleteMarkers }) => sum + objects + deleteMarkers,
          0,
        );
        const example = samples.find(({ kind }) => kind === "conflict" || kind === "unusable");
        if (example)
          throw new Error(`All but ${leftOut} came. The first left out is "${example.key}" (${example.kind}).`);
      },
    },
    ...(plan.leftBehind.length > 0 ? [note(`${bucket}: ${describeLeftBehind(plan.leftBehind)}`)] : []),
    ...limitSteps(`the bucket ${bucket}`, limits, held, () => admin.bucketQuota.update(bucket, limits)),
  ];
}

function limitSteps<Limits extends Record<string, number | null>>(
  whose: string,
  limits: Limits,
  held: Limits | undefined,
  run: () => Promise<unknown>,
): Draft[] {
  const changes = Object.entries(limits)
    .filter(([name, value]) => value !== (held?.[name] ?? null))
    .map(
      ([name, value]) => `${name} ${value === null ? "none" : /bytes/i.test(name) ? formatExactSize(value) : value}`,
    );
  return changes.length > 0 ? [{ action: "limit", what: `${whose}: ${changes.join(", ")}`, run }] : [];
}
