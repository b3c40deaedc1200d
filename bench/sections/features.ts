import { execFile } from "node:child_process";
import { randomBytes, randomUUID } from "node:crypto";
import { promisify } from "node:util";
import { renderElements } from "../../src/base/xml.ts";
import { Hasher } from "../../src/content/hasher.ts";
import { ALGORITHMS } from "../../src/s3/checksums.ts";
import { figure, median, printTable, sizeOf } from "../compare.ts";
import type { Request } from "../connection.ts";
import { ask, type Body, BUCKET, bodyOf, drive, KiB, MiB, sign, withSignedChunks } from "../load.ts";
import { scaled } from "../scale.ts";
import { ADMIN_TOKEN, CLI, type Plimsoll, startPlimsoll } from "../targets.ts";

const SIZES = [
  { sizeBytes: 4 * KiB, count: scaled(4000), connections: 64 },
  { sizeBytes: 16 * MiB, count: scaled(12), connections: 4 },
];
const SIGNED_CHUNK_BYTES = 64 * KiB;

const thrice = async (measure: () => Promise<number>) => median([await measure(), await measure(), await measure()]);

async function millisecondsOf(work: () => Promise<unknown>): Promise<number> {
  const beganMs = performance.now();
  await work();
  return performance.now() - beganMs;
}

/** Every other way in and out, on the default set-up. */
export async function features(): Promise<void> {
  const gateway = await startPlimsoll("Plimsoll");
  await timeUploads(gateway);
  const rows = [...(await timeBulkCalls(gateway)), ...(await timeCommands(gateway))];
  printTable(
    ["Work", "Milliseconds"],
    rows.map(([work, ms]) => [work, figure(ms)]),
  );
}

async function timeUploads(gateway: Plimsoll): Promise<void> {
  const put = (body: Body, headers?: Record<string, string>) =>
    sign(gateway, { method: "PUT", key: randomUUID(), body, headers });
  const ways: Record<string, (body: Body) => () => Request> = {
    "PUT, signed SHA-256": (body) => () => put(body),
    "PUT, signed chunks": (body) => () => withSignedChunks(gateway, body.bytes, SIGNED_CHUNK_BYTES),
    CopyObject: (body) => () =>
      sign(gateway, { method: "PUT", key: randomUUID(), headers: { "x-amz-copy-source": `${BUCKET}/${body.md5}` } }),
  };
  for (const algorithm of ALGORITHMS) {
    ways[`PUT, ${algorithm}`] = (body) => {
      const headers = {
        [`x-amz-checksum-${algorithm.toLowerCase()}`]:
          new Hasher([algorithm]).update(body.bytes).finish()[algorithm] ?? "",
      };
      return () => put({ ...body, sha256: "UNSIGNED-PAYLOAD" }, headers);
    };
  }

  const rows: string[][] = [];
  for (const [name, way] of Object.entries(ways)) {
    console.error(`  ${name}`);
    const row = [name];
    for (const { sizeBytes, count, connections } of SIZES) {
      const body = bodyOf(randomBytes(sizeBytes));
      await ask(gateway, { method: "PUT", key: body.md5, body });
      row.push(figure(await thrice(() => drive(gateway, Array.from({ length: count }, way(body)), connections))));
    }
    rows.push(row);
  }
  printTable(
    ["Per second", ...SIZES.map(({ sizeBytes, connections }) => `${sizeOf(sizeBytes)}, ${connections} connections`)],
    rows,
  );
}

async function timeBulkCalls(gateway: Plimsoll): Promise<[string, number][]> {
  const xml = (fields: Parameters<typeof renderElements>[0]) => bodyOf(Buffer.from(renderElements(fields)));
  const part = bodyOf(randomBytes(8 * MiB));
  const multipart = async (parts: number) => {
    const key = randomUUID();
    const uploadId =
      /<UploadId>(\w+)/.exec(await ask(gateway, { method: "POST", key, query: { uploads: "" } }))?.[1] ?? "";
    const numbers = Array.from({ length: parts }, (_, index) => String(index + 1));
    await drive(
      gateway,
      numbers.map((partNumber) => sign(gateway, { method: "PUT", key, query: { partNumber, uploadId }, body: part })),
      4,
    );
    const body = xml({
      CompleteMultipartUpload: { Part: numbers.map((PartNumber) => ({ PartNumber, ETag: part.md5 })) },
    });
    await ask(gateway, { method: "POST", key, query: { uploadId }, body });
  };

  const tiny = bodyOf(randomBytes(KiB));
  const fill = (keys: string[]) =>
    drive(
      gateway,
      keys.map((key) => sign(gateway, { method: "PUT", key, body: tiny })),
      64,
    );
  const deleteThousand = async () => {
    const keys = Array.from({ length: 1000 }, () => randomUUID());
    await fill(keys);
    const body = xml({ Delete: { Object: keys.map((Key) => ({ Key })) } });
    return millisecondsOf(() => ask(gateway, { method: "POST", query: { delete: "" }, body }));
  };
  await fill(Array.from({ length: 1000 * scaled(30) }, (_, index) => `tree/${index % 1000}/${index}`));
  const list = (query: Record<string, string>) =>
    thrice(() => millisecondsOf(() => ask(gateway, { method: "GET", query: { prefix: "tree/", ...query } })));
  return [
    ["Multipart upload, 1 part of 8 MiB", await thrice(() => millisecondsOf(() => multipart(1)))],
    ["Multipart upload, 64 parts of 8 MiB", await thrice(() => millisecondsOf(() => multipart(64)))],
    ["DeleteObjects, 1,000 keys", await thrice(deleteThousand)],
    ["A page of 1,000 folders, of 30 keys each", await list({ "list-type": "2", delimiter: "/" })],
    ["A page of 1,000 versions", await list({ versions: "" })],
  ];
}

async function timeCommands({ admin, adminUrl }: Plimsoll): Promise<[string, number][]> {
  const env = { PLIMSOLL_ADMIN_URL: adminUrl, PLIMSOLL_ADMIN_TOKEN: ADMIN_TOKEN };
  const command = (line: string) =>
    thrice(() =>
      millisecondsOf(() =>
        promisify(execFile)(process.execPath, [CLI, ...line.split(" ")], { env, maxBuffer: 64 * MiB }),
      ),
    );
  const rows: [string, number][] = [["`plimsoll usage`, 1 tenant", await command("usage")]];
  console.error("  making 10,000 tenants");
  const names = Array.from({ length: scaled(10_000) }, (_, index) => `tenant-${index}`).values();
  const create = async () => {
    for (const name of names) await admin.tenants.create({ name });
  };
  rows.push([
    "Creating 10,000 tenants over the admin API",
    await millisecondsOf(() => Promise.all(Array.from({ length: 32 }, create))),
  ]);
  for (const line of ["stats", "stats --format csv", "audit --format json"])
    rows.push([`\`plimsoll ${line}\`, 10,000 tenants`, await command(line)]);
  return rows;
}
