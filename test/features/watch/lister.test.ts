import pMap from "p-map";
import { describe, expect, test } from "vitest";
import { readListing } from "../../../src/content/stores/list-reply.ts";
import { listUploads } from "../../../src/content/stores/list-uploads.ts";
import { listBucket } from "../../../src/content/stores/lister.ts";
import type { S3Client } from "../../../src/content/stores/s3-client.ts";
import { answer } from "../../content/stores/proxy.ts";
import { collect, s3Client } from "../../support/gateway.ts";
import { lacks } from "../../support/programs.ts";
import { sharedRgw } from "../../support/shared-rgw.ts";
import { clientFor, filled, foreignBucket } from "./support.ts";

/** With small pages, a few keys reach every page boundary. */
function inPagesOf(size: number, client: S3Client): S3Client {
  const send = client.sendForBytes.bind(client);
  client.sendForBytes = ({ query = [], ...call }) => {
    const names = query.map(([name]) => name);
    const limit = names.includes("uploads") ? "max-uploads" : names.includes("uploadId") ? "max-parts" : "max-keys";
    return send({ ...call, query: names.includes("delimiter") ? query : [...query, [limit, String(size)]] });
  };
  return client;
}

const ODD = [
  "a b+c%20",
  "a/",
  "b",
  "b/",
  "b//x",
  "c/é",
  "c/\u{1F600}",
  "c/\uFF5E",
  "d&<>/x",
  "e e/1",
  "e+e/1",
  "\u{1F600}/1",
  "\uFF5E/1",
];
const KEYS = [...ODD, ...Object.keys(filled(["a", "b", "c/deep", "c/er", "f", "g"], 9))];

const STORES = {
  Plimsoll: async () => ({ ...(await foreignBucket()).access, Bucket: "one" }),
  "Ceph RGW": async () => {
    const { endpoint, credentials } = await sharedRgw();
    await s3Client(endpoint, credentials).createBucket({ Bucket: "lister" });
    return { endpoint, credentials, Bucket: "lister" };
  },
};

for (const [name, open] of Object.entries(STORES)) {
  test.skipIf(name === "Ceph RGW" && lacks("radosgw"))(
    `on ${name}, all is listed once, from any cursor`,
    { timeout: 200_000 },
    async () => {
      const { Bucket, ...access } = await open();
      const s3 = s3Client(access.endpoint, access.credentials, {
        forcePathStyle: true,
        requestChecksumCalculation: "WHEN_REQUIRED",
      });
      const client = inPagesOf(4, clientFor(Bucket, access));
      const listed = async (options) =>
        (await collect(listBucket(client, { prefix: "", ...options }))).flatMap(({ objects }) => objects);
      await pMap(KEYS, (Key) => s3.putObject({ Bucket, Key, Body: "x" }), { concurrency: 8 });
      expect((await listed({ versions: true })).map(({ key }) => key).sort()).toEqual(KEYS.toSorted());

      await s3.putBucketVersioning({ Bucket, VersioningConfiguration: { Status: "Enabled" } });
      for (let size = 2; size < 8; size++) await s3.putObject({ Bucket, Key: "e+e/1", Body: "x".repeat(size) });
      await s3.putObject({ Bucket, Key: "b/", Body: "xx" });
      await s3.deleteObject({ Bucket, Key: "e e/1" });
      const expected = {
        objects: KEYS.filter((key) => key !== "e e/1").sort(),
        versions: [...KEYS, ...Array(6).fill("e+e/1"), "b/", "e e/1"].sort(),
      };

      for (const versions of [false, true]) {
        const pages = await collect(listBucket(client, { prefix: "", versions }));
        expect(Math.max(...pages.map(({ cursor }) => cursor.length))).toBeGreaterThan(3);
        for (const stop of [0, 1, 5, 11, pages.length - 1]) {
          const rest = await listed({ versions, cursor: JSON.parse(JSON.stringify(pages[stop]!.cursor)) });
          const all = [...pages.slice(0, stop + 1).flatMap(({ objects }) => objects), ...rest];
          expect(all.map(({ key }) => key).sort()).toEqual(versions ? expected.versions : expected.objects);
        }
      }
      const history = await listed({ prefix: "e", versions: true, lanes: 1 });
      expect(
        history.map(
          ({ sizeBytes, isLatest, isDeleteMarker }) => `${isDeleteMarker ? "marker" : sizeBytes}${isLatest ? "*" : ""}`,
        ),
      ).toEqual(["marker*", "1", "7*", "6", "5", "4", "3", "2", "1"]);

      const uploads = ["a b+c%20", "a b+c%20", "c/é", "f/1", "f/<&\u0001>", "g"];
      for (const [index, Key] of uploads.entries()) {
        const { UploadId } = await s3.createMultipartUpload({ Bucket, Key });
        for (let PartNumber = 1; PartNumber <= index; PartNumber++)
          await s3.uploadPart({ Bucket, Key, UploadId, PartNumber, Body: "xx" });
      }
      const found = (await collect(listUploads(client, { prefix: "" }))).flatMap((page) => page.uploads);
      expect(found.map(({ key, sizeBytes }) => `${key} ${sizeBytes}`).sort()).toEqual(
        uploads.map((key, index) => `${key} ${2 * index}`).sort(),
      );
    },
  );
}

describe("a listing", () => {
  test("spends at most a tenth more requests, and 10, on running in parallel", async () => {
    const { access, put } = await foreignBucket();
    const keys = {
      ...filled(["big"], 100),
      ...filled(
        Array.from({ length: 300 }, (_, at) => `small${at}`),
        1,
      ),
    };
    await put(keys);

    const pages = await collect(listBucket(inPagesOf(5, clientFor("one", access)), { prefix: "" }));

    expect(pages.flatMap(({ objects }) => objects)).toHaveLength(400);
    expect(pages.reduce((sum, { requests }) => sum + requests, 0)).toBeLessThanOrEqual(80 * 1.1 + 10);
  });

  const page = (rest: string) =>
    `<ListBucketResult><Contents><Key>a</Key><Size>1</Size></Contents>${rest}</ListBucketResult>`;
  test.for([
    ["<html>Back soon</html>", "it is no ListBucketResult"],
    [page("<IsTruncated>true</IsTruncated>"), "has no <NextContinuationToken>"],
    [page("<IsTruncated>true</IsTruncated><NextContinuationToken>t</NextContinuationToken>"), "does not lead on"],
    [page("<Contents><Key>b</Key><Size></Size></Contents>"), "is not a size"],
  ])("fails on %s", async ([body, reason]) => {
    const { access, proxy } = await foreignBucket();
    proxy.fault = answer(200, body);

    await expect(collect(listBucket(clientFor("one", access), { prefix: "" }))).rejects.toMatchObject({
      cause: { message: expect.stringContaining(reason!) },
    });
  });
});

test("a listing is read as XML has it, and never in part", () => {
  const entry = "<C><Key>&amp;lt;&#x1F600;&#13;<![CDATA[<&amp;>]]> </Key><Owner>\n<Key>no</Key></Owner><ETag/></C>";
  const xml = `<?xml version="1.0"?>\n<R xmlns="http://s3.amazonaws.com/doc/2006-03-01/">\n ${entry}<Prefix />${entry}</R>`;

  const entries = readListing(xml, "R")?.all("C");

  expect(entries?.map((one) => [one.text("Key"), one.text("ETag")])).toEqual(
    Array(2).fill(["&lt;\u{1F600}\r<&amp;> ", ""]),
  );
  for (let length = 0; length < xml.length; length++) expect(readListing(xml.slice(0, length), "R")).toBeUndefined();
  expect(readListing(xml.replace("</Owner>", ""), "R")).toBeUndefined();
});
