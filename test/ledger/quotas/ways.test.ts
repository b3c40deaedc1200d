// Every limit, against every way of adding bytes.
import { PutObjectCommand } from "@aws-sdk/client-s3";
import { getSignedUrl } from "@aws-sdk/s3-request-presigner";
import { expect, test } from "vitest";
import { limitNameOf } from "../../../src/ledger/limit-names.ts";
import { holderOf } from "../../features/uploads/grants/holder.ts";
import { send } from "../../features/uploads/slots/support.ts";
import { expectCountersToMatchRows } from "../../support/books.ts";
import { describeEachDatabase } from "../../support/deployment.ts";
import { checked, postForm } from "../../support/forms.ts";
import { KiB, MiB } from "../../support/gateway.ts";
import { openShop, outcomeOf, type Shop } from "../../support/shop.ts";

const SMALL = KiB;
const LARGE = 100 * KiB;
/** A form of this size is reserved in steps. */
const IN_PIECES = 4 * MiB + 200 * KiB;
const SOURCES_BYTES = SMALL + 2 * LARGE;

const FOLDER = "users/ada/";
const Key = `${FOLDER}new`;
const NEW = { Bucket: "one", Key };

async function addSources({ put, beginUpload }: Shop) {
  await put("small", SMALL, { Bucket: "two" });
  await put("large", LARGE, { Bucket: "two" });
  const upload = await beginUpload("parts", { Bucket: "two" });
  await upload.part(1, LARGE);
  await upload.complete(1);
}

type Write = (shop: Shop, sizeBytes: number) => Promise<unknown>;

const put: Write = (shop, sizeBytes) => shop.put(Key, sizeBytes);
const putIfChanged: Write = (shop, sizeBytes) => shop.put(Key, sizeBytes, { IfNoneMatch: '"another"' });
const post: Write = ({ s3 }, sizeBytes) => postForm(s3, NEW, Buffer.alloc(sizeBytes));
const postUnsized: Write = ({ s3 }, sizeBytes) => postForm(s3, NEW, Buffer.alloc(sizeBytes), { isUnsized: true });

const putToUrl: Write = async ({ s3 }, sizeBytes) =>
  checked(fetch(await getSignedUrl(s3, new PutObjectCommand(NEW)), { method: "PUT", body: Buffer.alloc(sizeBytes) }));

const putUnsized: Write = async ({ s3 }, sizeBytes) => {
  const init = { method: "PUT", body: new Blob([Buffer.alloc(sizeBytes)]).stream(), duplex: "half" };
  return checked(fetch(await getSignedUrl(s3, new PutObjectCommand(NEW)), init));
};

const copy =
  (source: string): Write =>
  ({ s3 }) =>
    s3.copyObject({ ...NEW, CopySource: `two/${source}` });

const inParts =
  (sendPart: (upload: Awaited<ReturnType<Shop["beginUpload"]>>) => Promise<void>): Write =>
  async (shop) => {
    const upload = await shop.beginUpload(Key);
    await sendPart(upload)
      .then(() => upload.complete(1))
      .catch(async (error) => {
        await upload.abort();
        throw error;
      });
  };

const throughSlot: Write = async ({ admin }, declaredBytes) => {
  const slot = await admin.slots.create("one", { key: Key, declaredBytes });
  await send(slot);
  expect(await admin.slots.complete(slot.id)).toMatchObject({ state: "ready" });
};

/** A grant gives each file a key of its own, so it never replaces one. Its holder is not told the limits. */
const throughGrant: Write = async ({ admin, s3Url }, declaredBytes) => {
  const holder = holderOf(s3Url, (await admin.grants.create("one", { prefix: FOLDER })).token);
  const { body } = await holder.ask({ declaredBytes, contentType: "application/zip" });
  if (body.code) throw Object.assign(new Error(body.detail), { code: body.code });
  await send(body);
  expect(await holder.complete(body)).toMatchObject({ state: "ready" });
};

/** Whoever sends these may be an outsider, and is told nothing of the tenant. */
const DELEGATED = [putToUrl, putUnsized, post, postUnsized];

const WAYS: [name: string, sizeBytes: number, write: Write][] = [
  ["a small PUT", SMALL, put],
  ["a large PUT", LARGE, put],
  ["a PUT with Expect", 2 * MiB, put],
  ["a small conditional PUT", SMALL, putIfChanged],
  ["a large conditional PUT", LARGE, putIfChanged],
  ["a presigned PUT", LARGE, putToUrl],
  ["a PUT of no stated length", LARGE, putUnsized],
  ["a small form", SMALL, post],
  ["a large form", LARGE, post],
  ["a form in pieces", IN_PIECES, post],
  ["a form of no stated length", IN_PIECES, postUnsized],
  ["a small copy", SMALL, copy("small")],
  ["a large copy", LARGE, copy("large")],
  ["a copy of a multipart object", LARGE, copy("parts")],
  ["a part", LARGE, inParts((upload) => upload.part(1, LARGE))],
  ["a part copied from a small object", SMALL, inParts((upload) => upload.copyPart(1, "two/small"))],
  ["a part copied from a large object", LARGE, inParts((upload) => upload.copyPart(1, "two/large"))],
  ["a slot", LARGE, throughSlot],
  ["a grant's slot", LARGE, throughGrant],
];

/** Each limit, with `spare` more than it takes for an object of that size to fit. */
type Limits = Record<string, (sizeBytes: number, spare: number) => object>;

const OF_BUCKETS: Limits = {
  maxBytes: (sizeBytes, spare) => ({ maxBytes: sizeBytes + spare }),
  maxObjects: (_, spare) => ({ maxObjects: 1 + spare }),
  maxBytesPerObject: (sizeBytes, spare) => ({ maxBytesPerObject: sizeBytes + spare }),
  "maxBytesByKind.file": (sizeBytes, spare) => ({ maxBytesByKind: { file: sizeBytes + spare } }),
};
const OF_TENANTS: Limits = {
  totalMaxBytes: (sizeBytes, spare) => ({ totalMaxBytes: SOURCES_BYTES + sizeBytes + spare }),
  totalMaxObjects: (_, spare) => ({ totalMaxObjects: 4 + spare }),
};

type Account = [name: string, title: string, limits: Limits, set: (shop: Shop, limits: object) => Promise<unknown>];

const inFolder = (prefix: string) => (shop: Shop, limits: object) => shop.admin.folders.replace("one", prefix, limits);

const ACCOUNTS: Account[] = [
  ["tenant", "acme", OF_TENANTS, ({ admin }, limits) => admin.tenantQuota.replace("acme", limits)],
  ["bucket", "one", OF_BUCKETS, ({ admin }, limits) => admin.bucketQuota.replace("one", limits)],
  ["folder", `one/${FOLDER}`, OF_BUCKETS, inFolder(FOLDER)],
];
const BY_RULE: Account = ["folder rule", `one/${FOLDER}`, { maxBytes: OF_BUCKETS.maxBytes! }, inFolder("users/*/")];

describeEachDatabase("every way of adding bytes", (dialect) => {
  // Limits are decided by the same code on both. A rule's folders are what loads and writes the most rows.
  const accounts = dialect === "sqlite" ? [...ACCOUNTS, BY_RULE] : [BY_RULE];

  test.for(accounts)("is refused one past each limit of a %s, and allowed on it", async ([, title, limits, set]) => {
    const shop = await openShop(dialect);
    await addSources(shop);
    for (const [limit, limitsFor] of Object.entries(limits)) {
      for (const [way, sizeBytes, write] of WAYS) {
        const what = `${limit}, ${way}`;
        await set(shop, limitsFor(sizeBytes, -1));
        const refusal = write(shop, sizeBytes);
        expect(await outcomeOf(refusal), what).toBe("QuotaExceeded");
        const isHidden = write === throughGrant || (limits === OF_TENANTS && DELEGATED.includes(write));
        if (!isHidden) await expect(refusal, what).rejects.toThrow(`"${title}": the ${limitNameOf(limit)} is`);
        expect(await shop.stats(), what).toMatchObject({ usedObjects: 0, partBytes: 0, reservedBytes: 0 });

        await set(shop, limitsFor(sizeBytes, 0));
        expect(await outcomeOf(write(shop, sizeBytes)), what).toBe("ok");
        if (write !== throughGrant && !/PerObject|ByKind/.test(limit))
          expect(await outcomeOf(write(shop, sizeBytes)), `${what}, over itself`).toBe("ok");
        expect(await shop.stats(), what).toMatchObject({ usedBytes: sizeBytes, usedObjects: 1, creditBytes: 0 });
        for await (const { key } of shop.admin.objects.list("one")) await shop.remove(key);
      }
    }
    await shop.pass(0);
    await expectCountersToMatchRows(shop.server.db.reader);
  });
});

test("every way of adding bytes is refused to a suspended tenant, and to one whose work budget is spent", async () => {
  const shop = await openShop("sqlite");
  await addSources(shop);
  await shop.admin.plans.put("spent", { monthlyWorkUnits: 0 });
  for (const [change, code] of [
    [{ suspended: true }, "TenantSuspended"],
    [{ suspended: false, plan: "spent" }, "QuotaExceeded"],
  ] as const) {
    await shop.admin.tenants.update("acme", change);
    for (const [way, sizeBytes, write] of WAYS) expect(await outcomeOf(write(shop, sizeBytes)), way).toBe(code);
  }
  expect(await shop.stats()).toMatchObject({ usedObjects: 0, partBytes: 0, reservedBytes: 0 });
});
