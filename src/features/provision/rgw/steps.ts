// What it takes to move one RGW owner in, given what Plimsoll has already. What was removed in Plimsoll stays removed.
import { NewAccessKey, NewTenant, TenantChange } from "../../../api/schemas.ts";
import { AdminError, type AdoptionHistory, type PlimsollClient, type Tenant } from "../../../client/index.ts";
import { BUCKET_NAME_RULE, isBucketName } from "../../../ledger/bucket-name.ts";
import { CANNOT_DELETE, describeAmount, describeLeftBehind } from "../../adopt/output.ts";
import type { RgwBucket, RgwOwner } from "./admin-api.ts";
import { bucketLimitSteps, planSteps, tenantLimitSteps } from "./limits.ts";
import { type Draft, type Importer, ifThere, note, type Step, skip } from "./step.ts";
import { isUnderIam, keysOf } from "./terms.ts";

/** What Plimsoll has, and has had, under an owner's name. */
interface Known extends AdoptionHistory {
  tenant: Tenant | undefined;
  keyIds: string[];
}

async function collect<Item>(items: AsyncIterable<Item>): Promise<Item[]> {
  const all: Item[] = [];
  for await (const item of items) all.push(item);
  return all;
}

export async function stepsFor(importer: Importer, owner: RgwOwner): Promise<Step[]> {
  return (await draftsFor(importer, owner)).map((draft) => ({ tenant: owner.name, ...draft }));
}

async function draftsFor(importer: Importer, owner: RgwOwner): Promise<Draft[]> {
  const { admin } = importer;
  const { name, kind, users } = owner;
  const named = NewTenant.safeParse({ name });
  if (!named.success) return [skip(`the ${kind}. ${named.error.issues[0]?.message}`)];

  const tenant = await ifThere(admin.tenants.get(name));
  const keyIds = tenant ? (await collect(admin.keys.list(name))).map(({ accessKeyId }) => accessKeyId) : [];
  const known = { tenant, keyIds, ...(await admin.adoptions.history(name)) };
  // A purge suspends its tenant and takes its keys at once, and deletes it only when the store has confirmed.
  if (tenant ? tenant.suspended && keyIds.length === 0 : known.wasDeleted)
    return [note(`the ${kind} is left out, since its tenant has been deleted, purged or shut out here`)];
  if (tenant && !(await isSameCustomer(importer, owner, known)))
    return [skip(`the ${kind}, since another tenant has this name. If they are one, import a key of the ${kind}'s`)];
  // RGW lets nobody read a suspended user's buckets, so they cannot be adopted.
  if (users.every(({ suspended }) => suspended))
    return [skip(`the ${kind}, which is suspended in RGW`), ...freezingSteps(admin, tenant)];

  const drafts = [
    ...profileSteps(admin, owner, tenant),
    ...planSteps(importer, owner, tenant),
    ...keySteps(admin, owner, known),
  ];
  for (const bucket of owner.buckets) drafts.push(...(await bucketSteps(importer, owner, known, bucket)));
  // Last, since an owner may have more buckets than it could make now.
  return [...drafts, ...(await tenantLimitSteps(importer, owner, tenant))];
}

const keyIdsOf = ({ users }: RgwOwner) => users.flatMap(({ keys }) => keys.map(({ access_key }) => access_key));

/**
 * A different customer may have the same name here. Giving it the owner's keys would expose one's data to the other.
 */
async function isSameCustomer({ admin, rgw }: Importer, owner: RgwOwner, known: Known): Promise<boolean> {
  const { keyIds, revokedKeys, wasDeleted } = known;
  if (keyIdsOf(owner).some((id) => keyIds.includes(id) || revokedKeys.includes(id))) return true;
  if (!wasDeleted && keyIds.length === 0 && (await admin.stats.tenant(owner.name)).buckets === 0) return true;
  const sources = owner.buckets.map(({ bucket }) => `s3://${bucket}/`);
  return (await collect(admin.adoptions.list())).some(
    ({ tenant, endpoint, source }) => tenant === owner.name && endpoint === rgw.endpoint && sources.includes(source),
  );
}

/** For a tenant that was imported before its owner was suspended. Suspended here, it could still read and delete. */
const freezingSteps = (admin: PlimsollClient, tenant: Tenant | undefined): Draft[] =>
  tenant && !tenant.frozen
    ? [{ action: "freeze", what: "the tenant", run: () => admin.tenants.update(tenant.name, { frozen: true }) }]
    : [];

function profileSteps(admin: PlimsollClient, owner: RgwOwner, tenant: Tenant | undefined): Draft[] {
  const { name } = owner;
  const drafts: Draft[] = [];
  const { email } = TenantChange.safeParse({ email: owner.email }).data ?? {};
  if (!tenant) drafts.push({ action: "create", what: "the tenant", run: () => admin.tenants.create({ name, email }) });
  if (tenant?.frozen) drafts.push(note("the tenant is frozen here, and stays so until `plimsoll tenant unfreeze`"));
  if (owner.email && !email) drafts.push(note(`"${owner.email}" is not an email address, and is left out`));
  return drafts;
}

function keySteps(admin: PlimsollClient, owner: RgwOwner, { keyIds, revokedKeys }: Known): Draft[] {
  const { name, users } = owner;
  const keys = keysOf(owner);
  const imports = keys
    .filter(({ accessKeyId }) => !keyIds.includes(accessKeyId))
    .map((key): Draft => {
      if (revokedKeys.includes(key.accessKeyId))
        return note(`the key ${key.accessKeyId} was revoked here, and stays so`);
      const what = `the key ${key.accessKeyId}${key.actions ? `, to ${key.actions.join(" and ")} only` : ""}`;
      const fault = NewAccessKey.safeParse(key).error?.issues[0]?.message;
      return fault ? skip(`${what}. ${fault}`) : { action: "import", what, run: () => admin.keys.create(name, key) };
    });
  const inRgw = new Map(users.flatMap((user) => user.keys.map((key) => [key.access_key, key])));
  const others = keyIds.flatMap((id): Draft | [] => {
    const key = inRgw.get(id);
    // It may have been made here, so it is not revoked.
    if (!key) return note(`the key ${id} is not in RGW, and works here until it is revoked`);
    if (key.active) return [];
    return {
      action: "revoke",
      what: `the key ${id}, which is disabled in RGW`,
      run: () => admin.keys.revoke(name, id),
    };
  });
  const underIam = users.filter(
    (user) => isUnderIam(user) && user.keys.some(({ access_key }) => !keyIds.includes(access_key)),
  );
  return [
    ...imports,
    ...others,
    ...underIam.map(({ uid }) =>
      skip(
        `the keys of ${uid}, whose IAM policies cannot be imported. Import each with \`plimsoll key create\`, and limit it`,
      ),
    ),
    ...(users.some((user) => user.swift_keys.length > 0)
      ? [note("its Swift keys are left out: Plimsoll speaks only S3")]
      : []),
  ];
}

async function bucketSteps(importer: Importer, owner: RgwOwner, known: Known, found: RgwBucket): Promise<Draft[]> {
  const { admin, rgw, claimed } = importer;
  const { bucket } = found;
  const left = (why: string) => [skip(`the bucket ${bucket}. ${why}`)];
  const byHand = "Give it another name with `plimsoll adopt`.";
  if (!isBucketName(bucket)) return left(`${BUCKET_NAME_RULE} ${byHand}`);
  if (found.index_type === "Indexless")
    return left("It has no index, so RGW cannot list its objects. Copy them in by name.");
  if (claimed.has(bucket)) return left(`"${claimed.get(bucket)}" has one of that name. ${byHand}`);

  // The importer's key reads the bucket only if it is an admin's, so the owner's is preferred.
  const own = keysOf(owner).find(({ actions }) => !actions);
  const source = {
    ...rgw,
    bucket: own || !found.tenant ? bucket : `${found.tenant}:${bucket}`,
    credentials: own ? { accessKeyId: own.accessKeyId, secretAccessKey: own.secretAccessKey } : rgw.credentials,
  };
  const request = { bucket, tenant: owner.name, source };
  const plan = await admin.adoptions.plan({ ...request, count: false }).catch((error) => {
    if (error instanceof AdminError && [400, 409].includes(error.status)) return error;
    throw error;
  });
  if (plan instanceof AdminError) return left(`${own ? "" : "Its owner has no key with all rights. "}${plan.message}`);
  if (!plan.catchesUp && known.adoptedBuckets.includes(bucket))
    return [note(`the bucket ${bucket} was deleted or released here, and stays so. \`plimsoll adopt\` brings it back`)];
  claimed.set(bucket, owner.name);

  const { size = 0, num_objects = 0 } = found.usage?.["rgw.main"] ?? {};
  const amount = found.usage ? describeAmount({ objects: num_objects, bytes: size }) : "of unknown size";
  return [
    {
      action: "adopt",
      what: `the bucket ${bucket}${plan.catchesUp ? " again" : ""}, ${amount}`,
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
    ...(plan.canDelete ? [] : [note(`${bucket}: ${CANNOT_DELETE}`)]),
    ...(await bucketLimitSteps(importer, owner, known.tenant, found, plan.createsBucket)),
  ];
}
