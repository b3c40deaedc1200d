import { describe, expect, test } from "vitest";
import { Vault } from "../../../src/access/vault.ts";
import { auditAdoptions } from "../../../src/features/adopt/audit.ts";
import { answer, errorXml, inTurn, onMethod, startProxy, when } from "../../content/stores/proxy.ts";
import { newDeployment } from "../../support/deployment.ts";
import { collect as collectAll } from "../../support/gateway.ts";
import { lacks } from "../../support/programs.ts";
import { amount, cliOn, newSource, setUp } from "./support.ts";

const isListing = ({ url }) => url.includes("list-type");

/** The source behind a proxy, which can get in the way. Without tags, a run lists it only once. */
async function setUpWithProxy() {
  const world = await setUp();
  const proxy = await startProxy(world.old.address.endpoint);
  return { ...world, proxy, adopt: () => world.adopt({ endpoint: proxy.endpoint }, { tags: false }) };
}

describe.skipIf(lacks("radosgw"))("an adopted object that is changed behind Plimsoll's back", () => {
  test("is reported, and neither served nor deleted", async () => {
    const { old, files, adopt, admin, collect, server, acme, given } = await setUp();
    for (const key of ["read before", "changed", "gone", "intact"]) await old.put(key, "old");
    await adopt();
    await files.read("read before");
    for (const key of ["read before", "changed", "stray"]) await old.put(key, "new");
    await old.remove("gone");

    for (const key of ["read before", "changed"]) {
      await expect(files.read(key)).rejects.toMatchObject({ name: "OriginalChanged" });
      await expect(files.head(key)).rejects.toMatchObject({ $metadata: { httpStatusCode: 409 } });
    }
    await expect(files.read("gone")).rejects.toMatchObject({ name: "OriginalMissing" });
    const watcher = { report() {}, signal: new AbortController().signal };
    const [audit] = await auditAdoptions(
      { reader: server.db.reader, vault: new Vault(given.secret!) },
      acme.id,
      watcher,
    );
    expect(audit).toMatchObject({ changed: { objects: 2 }, missing: { objects: 1 }, stray: { objects: 1 } });

    for (const key of await files.keys()) await files.remove(key!);
    await collect();
    expect(await old.keys()).toEqual(["changed", "read before", "stray"]);
    expect(await collectAll(admin.maintenance.list())).toMatchObject([{ tenant: "acme", code: "OriginalChanged" }]);

    await adopt();
    await collect();
    expect([await files.read("changed"), await old.read("changed")]).toEqual(["new", "new"]);
    expect(await admin.stats.tenant("acme")).toMatchObject({ usedObjects: 3, garbageBytes: 0 });
  });

  test("is not deleted though the change comes between Plimsoll's check and its deletion", async () => {
    const { old, files, adopt, collect, proxy } = await setUpWithProxy();
    await old.put("a", "old");
    await adopt();
    const secondOf = async () => (await old.head("a")).LastModified?.getTime();
    const adoptedAtMs = await secondOf();
    proxy.fault = onMethod("DELETE", async (_, __, forward) => {
      // Ceph compares whole seconds.
      await expect.poll(() => old.put("a", "new").then(secondOf), { timeout: 5000 }).not.toBe(adoptedAtMs);
      forward();
    });

    await files.remove("a");
    await collect();

    expect(proxy.requests.map(({ method }) => method)).toContain("DELETE");
    expect(await old.read("a")).toBe("new");
  });
});

test.skipIf(lacks("radosgw"))("reads of an original share their connections, and ranges one HEAD", async () => {
  const { old, files, adopt, proxy } = await setUpWithProxy();
  await old.put("a", "0123456789");
  await adopt();
  proxy.requests.length = 0;

  for (let index = 0; index < 10; index++) await files.head("a");
  for (let index = 0; index < 3; index++) await files.read("a", { Range: `bytes=${index}-${index}` });

  // The first range is preceded by a whole read, which gives the object its sums.
  expect(proxy.requests.map(({ method }) => method)).toEqual([...Array(10).fill("HEAD"), ...Array(4).fill("GET")]);
  expect(new Set(proxy.requests.map(({ socket }) => socket)).size).toBeLessThan(4);
});

describe.skipIf(lacks("radosgw"))("a source that fails", () => {
  test("holds up no other garbage, and has its originals deleted once it is back", async () => {
    const { old, files, adopt, admin, collect, proxy } = await setUpWithProxy();
    await old.put("a", "123");
    await adopt();
    await files.put("own", Buffer.alloc(100_000));
    proxy.fault = (message) => message.socket.destroy();

    await expect(files.read("a")).rejects.toMatchObject({ name: "StoreUnavailable" });
    await Promise.all([files.remove("a"), files.remove("own")]);
    await collect();
    expect((await admin.stats.tenant("acme")).garbageBytes).toBe(3);

    // As a store without conditional deletion answers.
    proxy.fault = when(({ headers }) => headers["if-match"], answer(501, errorXml("NotImplemented")));
    await collect();
    expect(await old.keys()).toEqual([]);
  });

  test("in the middle of a listing loses no adopted key, and the next run adds the rest", async () => {
    const { old, files, adopt, admin, proxy } = await setUpWithProxy();
    await old.put("z", "1");
    await adopt();
    for (const key of ["a", "b", "c"]) await old.put(key, "1");
    const { Contents = [] } = await old.s3.listObjectsV2({ Bucket: old.name, MaxKeys: 2 });
    const entries = Contents.map(
      ({ Key, ETag, LastModified }) =>
        `<Contents><Key>${Key}</Key><Size>1</Size><ETag>${ETag}</ETag><LastModified>${LastModified?.toISOString()}</LastModified></Contents>`,
    );
    const more = "<IsTruncated>true</IsTruncated><NextContinuationToken>b</NextContinuationToken>";
    const firstPage = `<ListBucketResult>${more}${entries.join("")}</ListBucketResult>`;
    proxy.fault = when(isListing, inTurn(answer(200, firstPage), answer(403, errorXml("AccessDenied"))));

    await expect(adopt()).rejects.toThrow(/Cannot read s3:.* 403 AccessDenied/);
    expect(await files.keys()).toEqual(["a", "z"]);

    expect((await adopt()).new).toEqual(amount(2, 2));
    expect((await admin.stats.bucket("files")).usedObjects).toBe(4);
  });

  test("to answer at once cannot bring back, from an older listing, what has since been deleted or superseded", async () => {
    const { old, files, adopt, collect, proxy } = await setUpWithProxy();
    await old.put("a", "1");
    await adopt();
    const holdListing = (meanwhile: () => Promise<unknown>) =>
      when(
        isListing,
        inTurn((_, response, forward) =>
          forward((reply) => meanwhile().then(() => reply.pipe(response.writeHead(200, reply.headers)))),
        ),
      );

    proxy.fault = holdListing(() => files.remove("a").then(collect));
    await adopt();
    expect([await files.keys(), await old.keys()]).toEqual([[], []]);

    await old.put("b", "first");
    proxy.fault = holdListing(() => old.put("b", "second").then(adopt));
    await expect(adopt()).rejects.toMatchObject({ code: "AdoptionSuperseded" });
    expect(await files.read("b")).toBe("second");
  });
});

describe.skipIf(lacks("radosgw"))("an overlap", () => {
  const OVERLAPS = { code: "AdoptionOverlaps" };

  test("with another adoption is refused, under any address of the store", async () => {
    const { old, adopt, admin } = await setUp();
    const { endpoint } = await startProxy(old.address.endpoint);
    await old.put("a/b/c", "1");
    await adopt({ prefix: "a/" });
    const other = { bucket: "other", tenant: "globex" };

    for (const prefix of ["", "a/", "a/b/", "a/empty/"]) {
      await expect(adopt({ prefix }, other)).rejects.toThrow('which the bucket "files" has adopted');
      await expect(adopt({ prefix, endpoint }, other)).rejects.toMatchObject(OVERLAPS);
    }
    await expect(adopt({ prefix: "b/" })).rejects.toThrow("can have one source");
    expect(await collectAll(admin.tenants.list())).toHaveLength(1);

    await adopt({ prefix: "ab/" }, other);
    expect((await adopt({ prefix: "a/", endpoint })).new).toEqual(amount(0, 0));
  });

  test("between two that begin together lets at most one through", async () => {
    const { old, adopt } = await setUp();
    await old.put("a", "1");
    const runs = await Promise.allSettled([adopt(), adopt({}, { bucket: "other", tenant: "globex" })]);
    expect(runs.map((run) => run.status === "rejected" && run.reason.code)).toContain(OVERLAPS.code);
  });

  test("with the store, or with Plimsoll itself, is refused", async () => {
    const { address } = await newSource();
    const { adopt, acme, s3Url } = await setUp(
      await newDeployment("sqlite", {
        store: `s3://${address.bucket}/plimsoll/store`,
        storeEndpoint: address.endpoint,
        storeAccessKeyId: address.credentials.accessKeyId,
        storeSecretAccessKey: address.credentials.secretAccessKey,
      }),
    );
    const { endpoint } = await startProxy(address.endpoint);
    const elsewhere = await setUp();

    for (const prefix of ["", "plimsoll/", "plimsoll/store/", `plimsoll/store/${acme.id}/`])
      await expect(adopt({ ...address, prefix, endpoint })).rejects.toThrow("overlaps the store");
    await expect(elsewhere.adopt({ ...address, prefix: "plimsoll/store/" })).rejects.toMatchObject(OVERLAPS);
    const { accessKeyId, secretAccessKey } = acme.credentials;
    await expect(
      adopt({ bucket: "files", endpoint: s3Url, credentials: { accessKeyId, secretAccessKey } }),
    ).rejects.toThrow("leads back to Plimsoll");
    await adopt({ ...address, prefix: "plimsoll/beside/" });
  });
});

test.skipIf(lacks("radosgw"))("`plimsoll adopt` shows its plan, and acts only when told to", async () => {
  const world = await setUp();
  const { old, admin, server } = world;
  const { accessKeyId, secretAccessKey } = old.address.credentials;
  const plimsoll = await cliOn(world, { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey });
  const adopt = ["adopt", `s3://${old.name}/2026`, "--endpoint", old.address.endpoint, "--format", "json", "--bucket"];
  await old.put("2026/a", "123");
  const Rules = [{ ID: "old", Status: "Enabled" as const, Filter: { Prefix: "logs/" }, Expiration: { Days: 9 } }];
  await old.s3.putBucketLifecycleConfiguration({ Bucket: old.name, LifecycleConfiguration: { Rules } });
  await admin.bucketQuota.update("files", { maxBytes: 2 });

  expect(await plimsoll.fails(...adopt, "files")).toMatch(
    /Turn its lifecycle rules off.*DELETES THE ORIGINAL.*This needs 3 B, and the bucket "files" has room for 2 B/s,
  );
  expect(JSON.parse(await plimsoll(...adopt, "photos", "--tenant", "globex")).new).toEqual(amount(1, 3));
  expect(await collectAll(admin.tenants.list())).toHaveLength(1);

  await plimsoll(...adopt, "photos", "--tenant", "globex", "--yes");
  expect(await admin.stats.tenant("globex")).toMatchObject({ usedBytes: 3 });
  const kept = [await server.db.reader.query("select * from adoptions"), await collectAll(admin.audit())];
  expect(JSON.stringify(kept)).toContain("admin:AdoptBucket");
  expect(JSON.stringify(kept)).not.toContain(secretAccessKey);

  await plimsoll("adoption", "release", "photos", "--yes");
  expect(await plimsoll("adoption", "list")).toBe("None.\n");
});
