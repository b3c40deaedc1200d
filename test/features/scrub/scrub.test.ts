import { randomBytes } from "node:crypto";
import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Clock } from "../../../src/base/clock.ts";
import { parseSettings } from "../../../src/base/settings.ts";
import { DAY_MS, MINUTE_MS } from "../../../src/base/time.ts";
import { examine } from "../../../src/cli/doctor/examine.ts";
import { PACK_AFTER_MS } from "../../../src/ledger/packs.ts";
import { answer, errorXml, onMethod, startProxy } from "../../content/stores/proxy.ts";
import { ADMIN_TOKEN, describeEachDatabase, newDeployment, temporaryFolder } from "../../support/deployment.ts";
import { CLI, collect, type Gateway, KiB, MiB, startGateway } from "../../support/gateway.ts";
import { startMoodyStore } from "../../support/moody-store.ts";
import { contentsIn, filesIn, programAt } from "../../support/run.ts";
import { runSql } from "../../support/sql.ts";
import { sendParts } from "../recovery/support.ts";

const Bucket = "files";
const workers = "gateway,inventory-reconcile";

async function fileWith(folder: string, bytes: Buffer): Promise<string> {
  for (const [path, content] of await contentsIn(folder)) if (content.equals(bytes)) return path;
  throw new Error("No file has those bytes.");
}

async function finished({ admin, server }: Gateway, id: string) {
  await server.scheduler.runDue();
  const damage = await collect(admin.scrubs.damage(id));
  return { ...(await admin.scrubs.get(id)), damage: damage.map(({ key, problem }) => `${key}: ${problem}`) };
}

describeEachDatabase("a scrub", (dialect) => {
  test("names each damaged key, however it is stored, and raises an alert for it", async () => {
    const gateway = await startGateway(await newDeployment(dialect, { workers }));
    const { admin, given, server } = gateway;
    const { s3 } = await gateway.tenant("acme", Bucket);
    const other = await gateway.tenant("other", "others");
    await other.s3.putObject({ Bucket: "others", Key: "sound", Body: randomBytes(100 * KiB) });
    await s3.putBucketVersioning({ Bucket, VersioningConfiguration: { Status: "Enabled" } });
    const put = async (Key: string, Body = randomBytes(100 * KiB)) => {
      await s3.putObject({ Bucket, Key, Body });
      return Body;
    };
    const fileOf = (bytes: Buffer) => fileWith(join(given.dataDir!, "blobs"), bytes);
    await put("empty", Buffer.alloc(0));
    await put("sound");
    await writeFile(await fileOf(await put("changed")), randomBytes(100 * KiB));
    await rm(await fileOf(await put("old version")));
    await s3.deleteObject({ Bucket, Key: "old version" });
    const unreadable = await fileOf(await put("unreadable"));
    await rm(unreadable).then(() => mkdir(unreadable));
    const { bytes, complete } = await sendParts(s3, Bucket, "parts", [5 * MiB, 70 * KiB]);
    await complete();
    await writeFile(await fileOf(bytes.subarray(5 * MiB)), "cut short");

    const scrub = await finished(gateway, (await admin.scrubs.start()).id);

    expect(scrub).toMatchObject({ state: "finished", checkedObjects: 7, damagedObjects: 4, stores: ["default"] });
    expect(scrub.damage).toEqual([
      "changed: changed",
      "old version: missing",
      "parts: missing",
      "unreadable: unreadable",
    ]);
    await expect
      .poll(async () => (await collect(admin.alerts.list())).filter(({ type }) => type === "damage.found"))
      .toHaveLength(4);
    const ofOther = await finished(gateway, (await admin.scrubs.start({ tenant: "other" })).id);
    expect(ofOther).toMatchObject({ tenant: "other", checkedObjects: 1, checkedBytes: 100 * KiB, damage: [] });

    await rm(unreadable, { recursive: true });
    await admin.purges.run(await admin.purges.plan("acme"));
    expect(await server.db.reader.query("select key from scrub_findings")).toEqual([]);
  });
});

test("a scrub finds damage in a pack, in the database, in a second store and at an adopted source", async () => {
  const gateway = await startGateway(await newDeployment("sqlite", { workers }));
  const { admin, given, server, pass } = gateway;
  const { s3 } = await gateway.tenant("acme", Bucket, "adopted");
  const Body = randomBytes(40 * KiB);
  for (const Key of "abcdefgh") await s3.putObject({ Bucket, Key, Body: Key === "c" ? Body : randomBytes(40 * KiB) });
  await pass(PACK_AFTER_MS);
  const [pack] = (await filesIn(join(given.dataDir!, "blobs"))).filter((path) => !path.includes("plimsoll-deployment"));
  const packed = await readFile(pack!);
  packed[packed.indexOf(Body)]! ^= 1;
  await writeFile(pack!, packed);

  await s3.putObject({ Bucket, Key: "inline", Body: "hello" });
  await runSql(server, "update bodies set bytes = ?", [Buffer.from("jello")]);

  const cold = await temporaryFolder();
  await admin.stores.put("cold", { location: cold, classes: ["GLACIER_IR"] });
  const frozen = randomBytes(100 * KiB);
  await s3.putObject({ Bucket, Key: "cold", Body: frozen, StorageClass: "GLACIER_IR" });
  await rm(await fileWith(cold, frozen));

  const source = await startGateway("sqlite");
  const host = await source.tenant("host", "old");
  for (const Key of ["kept", "replaced"]) await host.s3.putObject({ Bucket: "old", Key, Body: "before" });
  const address = { bucket: "old", endpoint: source.s3Url, credentials: host.credentials };
  await admin.adoptions.adopt({ bucket: "adopted", source: address });
  await host.s3.putObject({ Bucket: "old", Key: "replaced", Body: "after!" });

  const damageIn = async (request: object) => (await finished(gateway, (await admin.scrubs.start(request)).id)).damage;
  expect(await damageIn({ store: "default" })).toEqual(["c: changed", "inline: changed"]);
  expect((await damageIn({ store: "cold", adopted: true, allowRemote: true })).sort()).toEqual([
    "cold: missing",
    "replaced: changed",
  ]);
  expect((await admin.scrubs.plan({ adopted: true })).stores).toMatchObject([
    { store: "default", remote: false, objects: 9 },
    { store: "cold", objects: 1, bytes: 100 * KiB },
    { store: null, remote: true, objects: 2, requests: 2 },
  ]);
});

test("each month a local store is read at a gentle pace, which goes on after a restart", async () => {
  const given = await newDeployment("sqlite", { workers });
  const clock = new Clock();
  clock.pin(Date.UTC(2026, 0, 1));
  const first = await startGateway(given, clock);
  const { s3 } = await first.tenant("acme", Bucket);
  await s3.putObject({ Bucket, Key: "large", Body: Buffer.alloc(65 * MiB) });
  await s3.putObject({ Bucket, Key: "small", Body: "hello" });
  const scrubs = ({ admin }: Gateway) => collect(admin.scrubs.list());

  await first.pass(29 * DAY_MS);
  expect(await scrubs(first)).toEqual([]);
  await first.pass(DAY_MS);
  await first.pass(7000);
  expect(await scrubs(first)).toMatchObject([{ state: "running", startedBy: "schedule", doneBytes: 64 * MiB }]);
  await first.stop();

  const second = await startGateway(given, clock);
  await second.pass(2000);
  await second.pass(1000);
  expect(await scrubs(second)).toMatchObject([
    { state: "finished", checkedObjects: 2, checkedBytes: 65 * MiB + 5, damagedObjects: 0 },
  ]);
});

test("a remote store is read only on request, past the cache, once the plan is accepted", async () => {
  const store = await startMoodyStore();
  const proxy = await startProxy(store.settings.storeEndpoint);
  const settings = { ...store.settings, storeEndpoint: proxy.endpoint, workers };
  const gateway = await startGateway(await newDeployment("sqlite", settings));
  const { admin, pass } = gateway;
  const { s3 } = await gateway.tenant("acme", Bucket);
  const env = { PLIMSOLL_ADMIN_URL: gateway.adminUrl, PLIMSOLL_ADMIN_TOKEN: ADMIN_TOKEN };
  const plimsoll = await programAt([process.execPath, CLI], env);
  await s3.putObject({ Bucket, Key: "k", Body: randomBytes(MiB) });
  await (await s3.getObject({ Bucket, Key: "k" })).Body!.transformToByteArray();

  await pass(31 * DAY_MS);
  await expect(admin.scrubs.start()).rejects.toThrow(/allowRemote/);
  expect(await plimsoll.fails("scrub")).toContain('1 object, 1 MiB, from the store "default", in about 1 GET');
  expect(await collect(admin.scrubs.list())).toEqual([]);
  expect(await plimsoll("scrub", "--yes")).toContain("Checked 1 object, 1 MiB: none damaged.");

  proxy.fault = onMethod("GET", answer(503, errorXml("SlowDown")));
  const { id } = await admin.scrubs.start({ allowRemote: true });
  expect(await finished(gateway, id)).toMatchObject({ state: "running", failure: "SlowDown", damage: [] });
  expect(await admin.scrubs.start({ allowRemote: true })).toMatchObject({ id });
  proxy.fault = undefined;
  [...store.blobs.values()].find(({ length }) => length === MiB)![9]! ^= 1;
  await pass(MINUTE_MS);
  expect(await finished(gateway, id)).toMatchObject({ state: "finished", failure: null, damage: ["k: changed"] });

  const metrics = await fetch(`${gateway.adminUrl}/metrics`, { headers: { authorization: `Bearer ${ADMIN_TOKEN}` } });
  expect((await metrics.text()).split("\n")).toEqual(
    expect.arrayContaining([
      "plimsoll_scrub_damaged_objects 1",
      'plimsoll_last_scrub_age_seconds{store="default"} 0',
      "plimsoll_cache_misses_total 1",
      `plimsoll_cache_fetched_bytes_total ${MiB}`,
    ]),
  );
  expect(await examine(parseSettings(gateway.given), "https://example.com")).toEqual(
    expect.arrayContaining([
      expect.objectContaining({ check: "scrub", status: "warning", remedy: expect.stringContaining(id) }),
      expect.objectContaining({ check: "cache", status: "ok" }),
    ]),
  );

  const cancelled = await admin.scrubs.cancel((await admin.scrubs.start({ allowRemote: true })).id);
  expect(await finished(gateway, cancelled.id)).toMatchObject({ state: "cancelled", checkedObjects: 0 });

  await pass(120 * DAY_MS);
  expect(await collect(admin.scrubs.list())).toEqual([]);
  expect(await gateway.server.db.reader.query("select key from scrub_findings")).toEqual([]);
});
