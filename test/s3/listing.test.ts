import type { S3 } from "@aws-sdk/client-s3";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { pointReads } from "../../src/kernel/db/database.ts";
import { readTask } from "../../src/s3/list-pages.ts";
import { describeEachDatabase } from "../support/deployment.ts";
import { Bucket, outcome, setUp } from "./set-up.ts";

const SEED = 20_270_103;

// UTF-16 puts the emoji before the wide tilde, and most collations ignore case and punctuation.
const letter = fc.oneof(fc.constantFrom(..."aab//"), fc.constantFrom(..."aB/0. +%_<&\r\\é～😀\u{10FFFF}"));
const text = (minLength: number, maxLength: number) => fc.string({ unit: letter, minLength, maxLength });
const questions = fc.record({
  Prefix: fc.oneof(fc.constant(""), text(0, 2)),
  Delimiter: fc.oneof(fc.constantFrom("", "/"), text(1, 2)),
  after: fc.oneof(fc.constant(""), text(1, 3)),
  pageSize: fc.constantFrom(1, 2, 7, 20, 1000),
  EncodingType: fc.constantFrom(undefined, "url" as const),
});
type Question = typeof questions extends fc.Arbitrary<infer Value> ? Value : never;

/** A row of a listing, or with no `id` a common prefix. */
interface Entry {
  key: string;
  id?: string;
}

const compareBytes = (a: string, b: string) => Buffer.compare(Buffer.from(a), Buffer.from(b));

/** `rows` are in order within each key. */
function naivePages(rows: Entry[], { Prefix, Delimiter, after, pageSize }: Question): Entry[][] {
  const entries = rows
    .filter(({ key }) => key.startsWith(Prefix))
    .map((row) => {
      const [folder, ...below] = Delimiter ? row.key.slice(Prefix.length).split(Delimiter) : [];
      return below.length > 0 ? { key: Prefix + folder + Delimiter } : row;
    })
    .filter((entry, index, all) => entry.id || all.findIndex(({ key }) => key === entry.key) === index)
    .filter(({ key }) => compareBytes(key, after) > 0)
    .sort((a, b) => compareBytes(a.key, b.key));
  const pages = [entries.splice(0, pageSize)];
  while (entries.length > 0) pages.push(entries.splice(0, pageSize));
  return pages;
}

/** An SDK returns these kinds as separate lists. */
const byKind = (page: Entry[]) => {
  const kindOf = ({ id }: Entry) => (id === undefined ? 2 : Number(id.startsWith("marker")));
  return page.toSorted((a, b) => kindOf(a) - kindOf(b));
};

/** Asks for the page after a place, and tells where that page ends. */
type Lister = (
  s3: S3,
  terms: Pick<Question, "Prefix" | "Delimiter" | "EncodingType"> & { Bucket: string },
  size: number,
  place: Entry,
) => Promise<{
  page: { IsTruncated?: boolean; CommonPrefixes?: { Prefix?: string }[] };
  rows: (readonly [key: string | undefined, id: string | undefined])[];
  next: [key: string | undefined, id?: string];
}>;

const LISTERS: Record<string, Lister> = {
  async v1(s3, terms, MaxKeys, { key }) {
    const page = await s3.listObjects({ ...terms, MaxKeys, Marker: key });
    const { Contents = [], NextMarker } = page;
    return {
      page,
      rows: Contents.map((row) => [row.Key, row.ETag]),
      next: [terms.Delimiter ? NextMarker : Contents.at(-1)?.Key],
    };
  },
  async v2(s3, terms, MaxKeys, { key, id }) {
    const page = await s3.listObjectsV2({ ...terms, MaxKeys, StartAfter: key, ContinuationToken: id });
    const { Contents = [], CommonPrefixes = [] } = page;
    expect(page.KeyCount).toBe(Contents.length + CommonPrefixes.length);
    return {
      page,
      rows: Contents.map((row) => [row.Key, row.ETag]),
      next: [page.StartAfter, page.NextContinuationToken],
    };
  },
  async versions(s3, terms, MaxKeys, { key, id }) {
    const page = await s3.listObjectVersions({ ...terms, MaxKeys, KeyMarker: key, VersionIdMarker: id });
    const rows = Object.entries({ version: page.Versions, marker: page.DeleteMarkers }).flatMap(([kind, listed = []]) =>
      listed.map((row) => [row.Key, `${kind} ${row.VersionId} ${row.IsLatest}`] as const),
    );
    return { page, rows, next: [page.NextKeyMarker, page.NextVersionIdMarker] };
  },
  async uploads(s3, terms, MaxUploads, { key, id }) {
    const page = await s3.listMultipartUploads({ ...terms, MaxUploads, KeyMarker: key, UploadIdMarker: id });
    return {
      page,
      rows: (page.Uploads ?? []).map((row) => [row.Key, row.UploadId]),
      next: [page.NextKeyMarker, page.NextUploadIdMarker],
    };
  },
};

async function listedPages(s3: S3, list: Lister, { after, pageSize, ...terms }: Question): Promise<Entry[][]> {
  const decode = (key = "") => (terms.EncodingType ? decodeURIComponent(key.replaceAll("+", " ")) : key);
  const pages: Entry[][] = [];
  for (let place: Entry = { key: after }; pages.length < 200; ) {
    const { page, rows, next } = await list(s3, { Bucket, ...terms }, pageSize, place);
    const folders = (page.CommonPrefixes ?? []).map(({ Prefix }) => ({ key: decode(Prefix) }));
    pages.push([...rows.map(([key, id]) => ({ key: decode(key), id })), ...folders]);
    if (!page.IsTruncated) break;
    place = { key: decode(next[0]), id: next[1] };
  }
  return pages;
}

/** Gives keys null versions, versions, markers and uploads. Returns what each listing should hold. */
async function fill(s3: S3): Promise<Record<string, Entry[]>> {
  const keys = [...new Set(fc.sample(text(1, 5), { seed: SEED, numRuns: 60 }))];
  const steps = fc.sample(fc.array(fc.constantFrom("put", "put", "delete", "upload"), { maxLength: 4 }), {
    seed: SEED,
    numRuns: 60,
  });
  const stacks = keys.map((Key) => ({ Key, newestFirst: [] as { kind: string; VersionId?: string; ETag?: string }[] }));
  const uploads: Entry[] = [];
  const put = async ({ Key, newestFirst }: (typeof stacks)[number]) =>
    newestFirst.unshift({
      kind: "version",
      ...(await s3.putObject({ Bucket, Key, Body: `${newestFirst.length}${Key}` })),
    });

  await Promise.all(stacks.filter((_, index) => index % 3 > 0).map(put));
  await s3.putBucketVersioning({ Bucket, VersioningConfiguration: { Status: "Enabled" } });
  await Promise.all(
    stacks.map(async (stack, index) => {
      const object = { Bucket, Key: stack.Key };
      for (const step of steps[index]!) {
        if (step === "put") await put(stack);
        else if (step === "delete") stack.newestFirst.unshift({ kind: "marker", ...(await s3.deleteObject(object)) });
        else uploads.push({ key: stack.Key, id: (await s3.createMultipartUpload(object)).UploadId });
      }
    }),
  );
  const current = stacks.flatMap(({ Key, newestFirst: [newest] }) =>
    newest?.ETag ? { key: Key, id: newest.ETag } : [],
  );
  const versions = stacks.flatMap(({ Key, newestFirst }) =>
    newestFirst.map(({ kind, VersionId = "null" }, depth) => ({ key: Key, id: `${kind} ${VersionId} ${depth === 0}` })),
  );
  return { v1: current, v2: current, versions, uploads: uploads.sort((a, b) => compareBytes(a.id!, b.id!)) };
}

describeEachDatabase("listings", (dialect) => {
  test("of objects, versions and uploads agree with a naive one, page by page", async () => {
    const { s3, admin } = await setUp(dialect);
    await admin.buckets.create("acme", "neighbour");
    await s3.putObject({ Bucket: "neighbour", Key: "a/a", Body: "x" });
    const rows = await fill(s3);

    await fc.assert(
      fc.asyncProperty(questions, async (question) => {
        for (const [name, list] of Object.entries(LISTERS))
          expect(await listedPages(s3, list, question), name).toEqual(naivePages(rows[name]!, question).map(byKind));
      }),
      { seed: SEED, numRuns: 50, endOnFailure: true },
    );
  });

  test("take a few statements, and read few rows in vain, however many folders and markers there are", async () => {
    const { s3, server } = await setUp(dialect);
    await s3.putBucketVersioning({ Bucket, VersioningConfiguration: { Status: "Enabled" } });
    const mark = (keys: string[]) => s3.deleteObjects({ Bucket, Delete: { Objects: keys.map((Key) => ({ Key })) } });
    const names = Array.from({ length: 200 }, (_, index) => String(1000 + index));
    await mark(names.flatMap((name) => [name, `${name}/a`, `${name}/b`, `${name}/b`]));
    await mark(Array(1000).fill("1100/deep"));

    const { catalog } = server.objects;
    const session = pointReads(catalog.session);
    const query = vi.spyOn(session, "query");
    const request = {
      bucket: await catalog.bucketNamed(Bucket),
      prefix: "",
      delimiter: "/",
      maxEntries: 1000,
      key: "",
    };
    const { ListVersionsResult: page } = await readTask.run(session, { ...request, kind: "versions" }, false);
    const rowCounts = query.mock.settledResults.flatMap(({ value }, index) =>
      query.mock.calls[index]![0].includes("history") ? value.length : [],
    );
    expect(page.CommonPrefixes).toEqual(names.map((name) => ({ Prefix: `${name}/` })));
    expect(page[""].map(({ DeleteMarker }) => DeleteMarker.Key)).toEqual(names);
    expect(rowCounts).toEqual([8, 396]);
  });

  test("have pages of 0 to 1,000 entries, and carry on after a version that has been deleted", async () => {
    const { s3, raw } = await setUp(dialect);
    await s3.putBucketVersioning({ Bucket, VersioningConfiguration: { Status: "Enabled" } });
    await s3.putObject({ Bucket, Key: "key", Body: "oldest" });
    await s3.deleteObjects({ Bucket, Delete: { Objects: Array(1000).fill({ Key: "key" }) } });

    expect(await s3.listObjectVersions({ Bucket, MaxKeys: 0 })).toMatchObject({ IsTruncated: false });
    const { DeleteMarkers, NextKeyMarker, NextVersionIdMarker } = await s3.listObjectVersions({
      Bucket,
      MaxKeys: 5000,
    });
    expect(DeleteMarkers).toHaveLength(1000);
    await s3.deleteObject({ Bucket, Key: "key", VersionId: NextVersionIdMarker });

    const rest = await s3.listObjectVersions({
      Bucket,
      KeyMarker: NextKeyMarker,
      VersionIdMarker: NextVersionIdMarker,
    });
    expect([rest.IsTruncated, rest.Versions?.length, rest.DeleteMarkers]).toEqual([false, 1, undefined]);
    for (const query of [
      "max-keys=-1",
      "max-keys=x",
      "encoding-type=hex",
      "list-type=2&continuation-token=!",
      "versions&version-id-marker=null",
    ])
      expect((await raw.send(`GET /files?${query}`)).code, query).toBe("InvalidArgument");
    expect(await outcome(s3.listObjectsV2({ Bucket: "absent" }))).toBe("404 NoSuchBucket");
  });
});

test("a tenant's buckets are all listed and summed, though they are read a few hundred at a time", async () => {
  const { s3, admin, raw } = await setUp("sqlite");
  const more = Array.from({ length: 260 }, (_, index) => `more-${100 + index}`);
  await Promise.all(more.map((name) => admin.buckets.create("acme", name)));
  await s3.putObject({ Bucket: "more-359", Key: "k", Body: "12345" });

  expect((await s3.listBuckets({})).Buckets?.map(({ Name }) => Name)).toEqual([Bucket, ...more]);
  const { Buckets, ContinuationToken } = await s3.listBuckets({ MaxBuckets: 250 });
  expect([Buckets?.length, ContinuationToken]).toEqual([250, more[248]]);
  expect((await s3.listBuckets({ ContinuationToken })).Buckets).toHaveLength(11);
  expect(String((await raw.send("GET /?usage")).body)).toContain("<TotalBytes>5</TotalBytes>");
});
