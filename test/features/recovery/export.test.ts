import { hash, randomBytes } from "node:crypto";
import { mkdir, readdir, readFile, rm, stat, symlink } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startBacking } from "../../content/stores/backing.ts";
import { answer, errorXml, inTurn, onMethod, when } from "../../content/stores/proxy.ts";
import { blobsIn } from "../../support/books.ts";
import { newDeployment } from "../../support/deployment.ts";
import { KiB, MiB, startGateway } from "../../support/gateway.ts";
import { digestsOf, filesIn } from "../../support/run.ts";
import { bytesAt, cliFor, sendParts } from "./support.ts";

const sha256 = (bytes: string | Buffer) => hash("sha256", bytes);

const readManifest = async (path: string) =>
  (await readFile(path, "utf8"))
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

test("a folder gets every object, and nothing lands outside it whatever the key", async () => {
  const gateway = await startGateway("sqlite");
  const { s3, id } = await gateway.tenant("acme", "files");
  const other = await gateway.tenant("other", "theirs");
  await other.s3.putObject({ Bucket: "theirs", Key: "secret", Body: "secret" });
  const plain = ["a.txt", "docs/é 😀.txt", "docs/-rf", "parent/child", "parent.txt", "back\\slash", "new\nline", "..a"];
  const awkward = [
    "../up",
    "../../out",
    "docs/../../x",
    "/root",
    "a//b",
    ".",
    "./c",
    "parent",
    "full/",
    "x".repeat(300),
    "link/in",
    "alias",
  ];
  const { bucketId } = await gateway.server.objects.catalog.bucketNamed("files");
  // Through the ledger, since an S3 client would tidy some of these.
  for (const key of [...plain, ...awkward]) {
    const described = { etag: hash("md5", key), checksum: null, storageClass: "STANDARD", headers: {} };
    const put = { bucketId, key, cause: "put", contentId: sha256(key), bytes: Buffer.from(key), ...described } as const;
    await gateway.server.db.committer.submit("putObject", id, put);
  }
  await s3.putObject({ Bucket: "files", Key: "empty/", Body: Buffer.alloc(0) });
  const upload = await sendParts(s3, "files", "large", [5 * MiB, KiB], {
    ContentType: "video/mp4",
    Metadata: { by: "me" },
  });
  await upload.complete();
  const { LastModified } = await s3.headObject({ Bucket: "files", Key: "large" });
  await gateway.stop();
  const plimsoll = await cliFor({ ...gateway.given, secret: undefined });
  const [out, outside] = [join(plimsoll.home, "out"), join(plimsoll.home, "outside")];
  for (const folder of [join(out, "files"), outside]) await mkdir(folder, { recursive: true });
  await symlink(outside, join(out, "files", "link"));
  await symlink(join(outside, "file"), join(out, "files", "alias"));
  const args = ["export", "--tenant", "acme", "out"];

  expect(await plimsoll(...args)).toContain("This writes 22 objects");
  expect(await filesIn(plimsoll.home)).toEqual([]);
  const exported = await plimsoll.act(...args, "--manifest", "manifest");

  expect(exported).toMatchObject({ written: 22, renamed: awkward.length, failed: 0 });
  expect((await readdir(plimsoll.home)).sort()).toEqual(["manifest", "out", "outside"]);
  expect(await readdir(outside)).toEqual([]);
  expect(await digestsOf(join(out, "files"))).toEqual({
    ...Object.fromEntries(plain.map((key) => [key, sha256(key)])),
    large: sha256(upload.bytes),
  });
  expect(await readdir(join(out, "files", "empty"))).toEqual([]);
  expect(Math.floor((await stat(join(out, "files", "large"))).mtimeMs / 1000)).toBe(LastModified!.getTime() / 1000);
  const manifest = await readManifest(join(plimsoll.home, "manifest"));
  expect(manifest.find(({ key }) => key === "large").headers).toEqual({
    "content-type": "video/mp4",
    "x-amz-meta-by": "me",
  });
  for (const key of awkward) {
    const path = join(out, manifest.find((entry) => entry.key === key).path);
    expect(await readFile(path, "utf8")).toBe(key);
    expect(JSON.parse(await readFile(`${path}.json`, "utf8"))).toEqual({ bucket: "files", key });
  }

  // A second run writes only what is not there, and an object that lacks bytes leaves no file.
  for (const key of ["a.txt", "large"]) await rm(join(out, "files", key));
  await rm(join(gateway.server.store.location, (await blobsIn(gateway.server.store)).at(-1)!));
  expect(await plimsoll.fails(...args, "--yes", "--manifest", "manifest")).toMatch(
    /files\/large: .*missing.*1 object could not/s,
  );
  const redone = (await readManifest(join(plimsoll.home, "manifest"))).filter(({ outcome }) => outcome !== "unchanged");
  expect(redone.map(({ key, outcome }) => `${key} ${outcome}`).sort()).toEqual(["a.txt written", "large failed"]);
  expect(Object.keys(await digestsOf(join(out, "files"))).sort()).toEqual(plain.sort());
  expect((await readdir(out)).sort()).toEqual([".plimsoll-export", "files"]);

  for (const inside of [join(gateway.given.dataDir!, "new"), join(gateway.given.dataDir!, "..")])
    expect(await plimsoll.fails("export", "--tenant", "acme", inside)).toContain("where Plimsoll keeps data");
});

test("a bucket gets the same ETags and headers, and old versions if asked, while the server runs", async () => {
  const backing = await startBacking();
  const gateway = await startGateway(await newDeployment("sqlite", backing.settings));
  const { s3 } = await gateway.tenant("acme", "files");
  await s3.putBucketVersioning({ Bucket: "files", VersioningConfiguration: { Status: "Enabled" } });
  const described = { ContentType: "text/csv", CacheControl: "no-cache", Metadata: { by: "=?UTF-8?Q?Zo=C3=AB?=" } };
  const old = await s3.putObject({ Bucket: "files", Key: "a b+c", Body: "old" });
  await s3.putObject({ Bucket: "files", Key: "a b+c", Body: "new", Tagging: "a%20b=c%2Bd", ...described });
  await s3.putObject({ Bucket: "files", Key: "a b+c/below", Body: randomBytes(2 * MiB) });
  await (await sendParts(s3, "files", "parts", [5 * MiB + 1, KiB], described)).complete();
  const hidden = await s3.putObject({ Bucket: "files", Key: "hidden", Body: "hidden" });
  await s3.deleteObject({ Bucket: "files", Key: "hidden" });
  const { accessKeyId, secretAccessKey } = backing.credentials;
  const plimsoll = await cliFor(gateway.given, {
    AWS_ACCESS_KEY_ID: accessKeyId,
    AWS_SECRET_ACCESS_KEY: secretAccessKey,
  });
  const to = (address: string) => ["export", "--bucket", "files", address, "--endpoint", backing.proxy.endpoint];

  backing.proxy.fault = when((message) => message.url.includes("partNumber=2"), answer(403, errorXml("QuotaExceeded")));
  expect(await plimsoll.fails(...to("s3://backing/out"), "--yes")).toMatch(/files\/parts: .*QuotaExceeded/);
  expect((await backing.s3.listMultipartUploads({ Bucket: "backing" })).Uploads).toBeUndefined();
  backing.proxy.fault = onMethod("PUT", inTurn(answer(503, errorXml("SlowDown"))));
  expect(await plimsoll.act(...to("s3://backing/out"), "--versions")).toMatchObject({ written: 3, unchanged: 2 });

  for (const Key of ["a b+c", "a b+c/below", "parts"]) {
    const { ETag, ContentType, CacheControl, Metadata } = await s3.headObject({ Bucket: "files", Key });
    const there = await backing.s3.headObject({ Bucket: "backing", Key: `out/${Key}` });
    expect([there.ETag, there.ContentType, there.CacheControl, there.Metadata]).toEqual([
      ETag,
      ContentType,
      CacheControl,
      Metadata,
    ]);
  }
  expect((await backing.s3.getObjectTagging({ Bucket: "backing", Key: "out/a b+c" })).TagSet).toEqual([
    { Key: "a b", Value: "c+d" },
  ]);
  const versionAt = async (name: string) =>
    String(await bytesAt(backing.s3, "backing", `out/.plimsoll-export/versions/${name}`));
  expect([await versionAt(`a b+c.${old.VersionId}`), await versionAt(`hidden.${hidden.VersionId}`)]).toEqual([
    "old",
    "hidden",
  ]);
  expect((await backing.s3.listObjectsV2({ Bucket: "backing", Prefix: "out/" })).KeyCount).toBe(5);
  expect(await plimsoll.fails(...to("s3://backing"))).toContain("overlaps s3://backing/inner/");
});
