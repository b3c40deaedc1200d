// Everything that uses a store, through the proxy's profile of each provider.
import type { IncomingMessage } from "node:http";
import timers from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { parseSettings } from "../../../src/base/settings.ts";
import { DAY_MS, HOUR_MS } from "../../../src/base/time.ts";
import { examine } from "../../../src/cli/doctor/examine.ts";
import { bucketUrlOf } from "../../../src/content/stores/endpoint.ts";
import { ownFolder } from "../../../src/content/stores/own-folder.ts";
import { BucketDestination } from "../../../src/features/recovery/bucket-destination.ts";
import { listable, Scan, unreadable } from "../../../src/features/watch/scanner.ts";
import { SEAL } from "../../../src/kernel/journal/segment.ts";
import { bucketOn } from "../../features/adopt/support.ts";
import { bytesAt, sendParts } from "../../features/recovery/support.ts";
import { newDisk, objectsIn } from "../../features/stores/support.ts";
import { clientFor } from "../../features/watch/support.ts";
import { onNewMachine } from "../../kernel/journal/support.ts";
import { blobsIn } from "../../support/books.ts";
import { newDeployment } from "../../support/deployment.ts";
import { collect, KiB, MiB, s3Client, startGateway } from "../../support/gateway.ts";
import { startBacking, storeOf } from "./backing.ts";
import { storeContract } from "./contract.ts";
import { PROFILES, type Profile, type ProfileName } from "./profiles.ts";
import { answer, errorXml, type Fault, when } from "./proxy.ts";

const NAMES = Object.keys(PROFILES) as ProfileName[];
const ZIPPED = gzipSync("text ".repeat(100));

async function setUp(name?: ProfileName) {
  const backing = await startBacking(undefined, name);
  const access = { bucket: "backing", endpoint: backing.settings.storeEndpoint!, credentials: backing.credentials };
  /** The keys of all versions, old ones too, as the provider would bill them. */
  const billed = async (Prefix: string) =>
    ((await backing.s3.listObjectVersions({ Bucket: "backing", Prefix })).Versions ?? []).map(({ Key }) => Key!);
  const findings = async (given = {}) => {
    const settings = parseSettings(await newDeployment("sqlite", { ...backing.settings, ...given }));
    const all = await examine(settings, "https://example.com");
    return all.filter(({ check }) => /^store (?!CORS)/.test(check));
  };
  const troubles = async (given = {}) =>
    Object.fromEntries(
      (await findings(given)).flatMap(({ check, status, detail, remedy }) =>
        remedy ? [[check, `${status}: ${detail} ${remedy}`]] : [],
      ),
    );
  async function scan(prefix: string) {
    const client = clientFor("backing", access);
    const wanted = { prefix, pattern: "{tenant}/", prefixes: [], versions: true, uploads: true };
    const scan = new Scan({ ...wanted, ...(await listable(client, wanted)) });
    await collect(scan.list(client));
    return scan.entries;
  }
  return { ...backing, access, billed, findings, troubles, scan, bucket: bucketOn(backing.s3, "backing") };
}

const KEEPS_VERSIONS = { "store versions": /^warning.*stay on your bill/ };

/** What doctor says of a provider that it does not say of AWS. */
const REMARKS: Partial<Record<ProfileName, Record<string, RegExp>>> = {
  "aws with a default retention": {
    "store checksums": /^ok.*insists on checksums/,
    "store direct upload": /^skipped.*through the gateway/,
    "store lock": /^warning.*default retention/,
    ...KEEPS_VERSIONS,
  },
  r2: { "store parts": /^ok.*only parts of one size/ },
  b2: { "store takeover": /^warning.*conditional PUTs/ },
  gcs: KEEPS_VERSIONS,
  "hetzner with versioning": { "store takeover": /^warning.*conditional PUTs/, ...KEEPS_VERSIONS },
  tencent: { "store address": /^ok.*\/\/backing\.localhost:/ },
};

describe.for(NAMES)("%s", (name) => {
  const profile: Profile = PROFILES[name];
  const isLocked = profile.bucket === "locked";
  const keepsVersions = profile.bucket !== undefined && name !== "b2";

  test("keeps the store's contract, and doctor tells what it is like", async () => {
    const { settings, findings, billed } = await setUp(name);
    const waived = [profile.lacksConditions && "putIfAbsent", isLocked && "presigns"];
    for (const [index, [title, check]] of storeContract({ manyKeys: 12, manyBytes: 1.5 * MiB }).entries()) {
      if (waived.some((word) => word && title.includes(word))) continue;
      const store = await storeOf({ ...settings, store: `s3://backing/${index}` });
      // As a server does, by reading the mark.
      await store.putIfAbsent("plimsoll-deployment", Buffer.from("id"));
      await store.sizeOf("plimsoll-deployment");
      await check(store).catch((error) =>
        Promise.reject(Object.assign(error, { message: `${title}: ${error.message}` })),
      );
    }

    const said = Object.fromEntries((await findings()).map((one) => [one.check, `${one.status}: ${one.detail}`]));
    expect(Object.keys(said)).toEqual(expect.arrayContaining(["store parts", ...Object.keys(REMARKS[name] ?? {})]));
    for (const [check, words] of Object.entries(said)) expect(words, check).toMatch(REMARKS[name]?.[check] ?? /^ok/);
    expect((await billed("inner/")).length > 0).toBe(keepsVersions);
  });

  test("holds a journal, packs and moved objects, and keeps deleted ones only if it was set to", async () => {
    const { settings, billed } = await setUp(name);
    const given = await newDeployment("sqlite", { ...settings, inlineBytes: undefined, threads: "1" });
    const first = await startGateway(given);
    const { s3, credentials, id } = await first.tenant("acme", "one");
    const objects = objectsIn(s3);
    for (const key of "abcde") await objects.put(key, 60 * KiB);
    await objects.put("large", 2 * MiB + 1, { ContentLanguage: "nb" });
    expect((await first.admin.objects.download("one", { key: "large", direct: true })).direct).toBe(name !== "gcs");
    const slot = await first.admin.slots.create("one", { key: "slot", declaredBytes: 1 });
    expect(JSON.stringify(slot).includes(`:${new URL(settings.storeEndpoint!).port}/`)).toBe(!isLocked);
    await first.pass(HOUR_MS);
    // A pack, and the large object.
    expect(await billed(`inner/${id}/`)).toHaveLength(2);

    // The first server is still running, so only a store with conditional PUTs can shut it out.
    const moved = await onNewMachine(given);
    if (profile.lacksConditions) {
      await expect(startGateway(moved, first.clock)).rejects.toThrow("no conditional PUTs");
      await first.stop();
    }
    const second = await startGateway(moved, first.clock);
    await second.admin.stores.put("disk", { location: (await newDisk()).location });
    await second.admin.drains.start("default");
    for (const ms of [HOUR_MS, 2 * DAY_MS, 2 * DAY_MS]) await second.pass(ms);

    expect(await objects.unreadable(s3Client(second.s3Url, credentials))).toEqual([]);
    expect(await second.admin.stats.tenant("acme")).toMatchObject({ usedObjects: 6, garbageBytes: 0 });
    expect(await billed(`inner/${id}/`)).toHaveLength(keepsVersions ? 2 : 0);
  });
});

test.for(["r2", "gcs", "minio", "tencent"] as const)("a bucket on %s is scanned, adopted and read", async (name) => {
  const { bucket, s3, access, scan, billed, proxy } = await setUp(name);
  const isVersioned = name === "gcs";
  // On GCS these versions span two pages.
  for (let count = 1; count <= 12; count++) await bucket.put("old/acme/often", `version ${count}`);
  await bucket.put("old/acme/gone", "deleted");
  await bucket.remove("old/acme/gone");
  await bucket.put("old/acme/zipped", ZIPPED, { ContentEncoding: "gzip" });
  for (const key of ["old/acme/unfinished", "other/unfinished"]) await sendParts(s3, "backing", key, [5]);

  expect(await scan("old/")).toBe(isVersioned ? 15 : 3);

  const gateway = await startGateway(await newDeployment("sqlite", { threads: "1" }));
  const files = bucketOn((await gateway.tenant("acme", "files")).s3, "files");
  const adopt = () => gateway.admin.adoptions.adopt({ bucket: "files", source: { ...access, prefix: "old/acme/" } });
  if (name === "gcs") {
    const rule = "<Rule><Action><Delete/></Action><Condition><Age>30</Age></Condition></Rule>";
    proxy.fault = when(
      ({ url }) => url!.includes("lifecycle"),
      answer(200, `<LifecycleConfiguration>${rule}</LifecycleConfiguration>`),
    );
    await expect(adopt()).rejects.toThrow("would delete adopted objects");
    proxy.fault = undefined;
  }
  await adopt();
  expect([await files.keys(), await files.read("often")]).toEqual([["often", "zipped"], "version 12"]);
  expect(await files.head("zipped")).toMatchObject({ ContentEncoding: "gzip", ContentLength: ZIPPED.length });
  expect(await bytesAt(files.s3, "files", "zipped")).toEqual(ZIPPED);
  if (!isVersioned) return;

  const { Versions = [], DeleteMarkers = [] } = await files.s3.listObjectVersions({ Bucket: "files" });
  expect(await files.read("often", { VersionId: Versions[12]!.VersionId })).toBe("version 1");
  await files.remove("often", Versions[12]!.VersionId);
  await files.remove("gone", DeleteMarkers[0]!.VersionId);
  await gateway.pass(HOUR_MS);
  expect(await billed("old/acme/often")).toHaveLength(11);
  expect([await bucket.read("old/acme/often"), await files.read("gone")]).toEqual(["version 12", "deleted"]);
});

test.for(["r2", "aws with a default retention"] as const)("%s takes an export of uneven parts, once", async (name) => {
  const { access, s3 } = await setUp(name);
  const destination = new BucketDestination({ ...access, region: "us-east-1", timeoutMs: 30_000 }, "out/", false);
  onTestFinished(() => destination.close());
  const partSizes = [5 * MiB, 5 * MiB + 1];
  const { bytes, complete } = await sendParts(s3, "backing", "original", partSizes);
  const etag = (await complete()).ETag!.replaceAll('"', "");
  const read = ({ startByte, sizeBytes }) => [bytes.subarray(startByte, startByte + sizeBytes)];
  const parcel = {
    sizeBytes: bytes.length,
    etag,
    modifiedAtMs: 0,
    headers: { "content-encoding": "br" },
    partSizes,
    read,
  };

  expect([await destination.put("a", parcel), await destination.put("a", parcel)]).toEqual(["written", "unchanged"]);
  expect(bytes.equals(await bytesAt(s3, "backing", "out/a"))).toBe(true);
  expect((await s3.listMultipartUploads({ Bucket: "backing" })).Uploads).toBeUndefined();
});

test("R2 gets fewer keys at once after it fails a large deletion", async () => {
  const store = await storeOf((await setUp("r2")).settings);
  expect(await store.delete(Array.from({ length: 701 }, (_, index) => `t/${index}`))).toEqual(new Map());
  expect(store.deleteBatch).toBe(700);
});

test("a version that may not be deleted stays hidden, and one that fails for now is tried again", async () => {
  const { settings, proxy, billed, bucket, direct, troubles } = await setUp("b2");
  const store = await storeOf(settings);
  const onFirstPost = (fault: Fault, posts = 0) => when(({ method }) => method === "POST" && ++posts === 1, fault);
  const failing = (code: string) =>
    answer(200, `<DeleteResult><Error><Key>inner/t/a</Key><Code>${code}</Code></Error></DeleteResult>`);
  const denied = answer(403, errorXml("AccessDenied"));
  for (const text of ["first", "replayed"]) await store.put("t/a", Buffer.from(text), text.length);

  for (const [fault, codes] of [
    [onFirstPost(denied), []],
    [onFirstPost(failing("AccessDenied")), []],
    [onFirstPost(failing("InternalError")), ["InternalError"]],
    [when(({ url }) => url!.includes("versions"), denied), []],
  ] as const) {
    proxy.fault = fault;
    expect([...(await store.delete(["t/a"])).values()]).toEqual(codes);
    expect([await blobsIn(direct), await billed("inner/t/")]).toEqual([[], ["inner/t/a", "inner/t/a"]]);
  }
  expect((await troubles())["store versions"]).toMatch(/^warning.*may list and delete files/);

  proxy.fault = undefined;
  await store.delete(["t/a", "t/none"]);
  expect(await bucket.history().then((all) => all.filter(({ Key }) => Key!.startsWith("inner/t/")))).toEqual([]);
});

test("doctor finds what an untried provider gets wrong", async () => {
  const { proxy, troubles } = await setUp();
  const faults: [RegExp, Fault][] = [
    [/^PUT .*-more\/copy/, answer(501, errorXml("NotImplemented"))],
    [/^GET .*continuation-token/, answer(200, "<ListBucketResult/>")],
    [/^PUT .*-more\/long/, answer(200)],
    [/^GET .*-more\/gzip/, answer(200, "plain text")],
    [/^GET .*uploads=/, answer(200, "<ListMultipartUploadsResult/>")],
  ];
  proxy.fault = (message, response, forward) =>
    (faults.find(([pattern]) => pattern.test(`${message.method} ${message.url}`))?.[1] ?? (() => forward()))(
      message,
      response,
      forward,
    );

  expect(await troubles()).toEqual({
    "store copy": expect.stringMatching(/^failure: A copy .* NotImplemented/),
    "store pages": expect.stringMatching(/^failure: .*came back as \["list\/a-b\/1"\]/),
    "store direct upload": expect.stringMatching(/^warning: .*more than its signed length/),
    "store encoding": expect.stringMatching(/^warning: .*changes the bytes/),
    "store uploads": expect.stringMatching(/^warning: .*--no-uploads/),
  });
});

test("background work waits out 30 seconds of throttling, and then blames the store", async () => {
  const { proxy, bucket, scan, access, settings } = await setUp();
  await bucket.put("old/acme/a", "a");
  const gateway = await startGateway("sqlite");
  await gateway.tenant("acme", "files");
  const backups = ownFolder(await storeOf(settings), "backups");
  let [waitedMs, busyForMs] = [0, 30_000];
  const realWait = timers.setTimeout;
  // Only the time of a backoff is skipped: the servers have timers of their own.
  vi.spyOn(timers, "setTimeout").mockImplementation(async (ms, value, options) => {
    if (!new Error().stack!.includes("backoff.ts")) return realWait(ms, value, options);
    waitedMs += ms!;
    return value;
  });
  proxy.fault = when(() => waitedMs < busyForMs, answer(503, errorXml("SlowDown")));

  for (const work of [
    async () => expect(await scan("old/")).toBe(1),
    () => gateway.admin.adoptions.adopt({ bucket: "files", source: { ...access, prefix: "old/" } }),
    () => backups.put("piece", Buffer.from("piece")),
    async () => expect(String(await backups.read("piece", true))).toBe("piece"),
    () => backups.delete(["piece"]),
  ]) {
    waitedMs = 0;
    await work();
    expect(waitedMs).toBeGreaterThanOrEqual(busyForMs);
  }
  busyForMs = Infinity;
  expect(String(unreadable("s3://backing", await scan("old/").catch((error) => error)))).toMatch(
    /SlowDown.*try again later/,
  );

  // The second start displaces the first, so it also writes a seal.
  const given = await newDeployment("sqlite", { ...settings, threads: "1" });
  const throttled = new Set<string>();
  const isClaimOrSeal = ({ method, url, headers }: IncomingMessage) =>
    method === "PUT" && (/(claim|deployment)$/.test(url!) || Number(headers["content-length"]) === SEAL.length);
  proxy.fault = proxy.journal.fault = when(
    (message) => isClaimOrSeal(message) && !throttled.has(message.url!) && throttled.add(message.url!),
    answer(503, errorXml("SlowDown")),
  );
  await startGateway(await onNewMachine(given), (await startGateway(given)).clock);
  expect([...throttled].map((url) => /\w+$/.exec(url)![0]).sort()).toEqual(["claim", "claim", "deployment", "segment"]);
});

test("an endpoint can fix the addressing style, and a HEAD finds it too", async () => {
  const { settings, troubles, direct } = await setUp("tencent");
  const endpoint = settings.storeEndpoint!;
  await direct.put("t/a", Buffer.from("a"), 1);

  for (const storeEndpoint of [endpoint, endpoint.replace("//", "//{bucket}.")])
    expect(await (await storeOf({ ...settings, storeEndpoint })).sizeOf("t/a")).toBe(1);
  expect((await troubles({ storeEndpoint: `${endpoint}/{bucket}` }))["store owner"]).toMatch("https://{bucket}.s3");
});

test.for([
  ["files", undefined, "eu-west-1", "https://files.s3.eu-west-1.amazonaws.com"],
  ["files", undefined, "eusc-de-east-1", "https://files.s3.eusc-de-east-1.amazonaws.eu"],
  ["files", undefined, "cn-north-1", "https://files.s3.cn-north-1.amazonaws.com.cn"],
  ["my.files", undefined, "us-east-1", "https://s3.us-east-1.amazonaws.com/my.files"],
  ["My_Files", undefined, "us-east-1", "https://s3.us-east-1.amazonaws.com/My_Files"],
  ["files", "https://store.test/s3", "auto", "https://store.test/s3/files"],
  ["files", "https://{bucket}.store.test", "auto", "https://files.store.test"],
] as const)("%s at %s in %s is %s", ([bucket, endpoint, region, url]) => {
  const { origin, path } = bucketUrlOf({ bucket, endpoint, region });
  expect(origin.origin + path).toBe(url);
});
