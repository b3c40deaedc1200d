// Forms, conditions, tags, attributes, parts and public reads, each beside the plain request that it varies.
import { createHmac, randomBytes, randomUUID } from "node:crypto";
import { renderElements, type XmlFields } from "../../src/base/xml.ts";
import { figure, median, printTable, sizeOf } from "../compare.ts";
import type { Reply, Request } from "../connection.ts";
import { ask, type Body, BUCKET, bodyOf, type Call, drive, KiB, MiB, sign } from "../load.ts";
import { scaled } from "../scale.ts";
import { type Plimsoll, startPlimsoll } from "../targets.ts";

const SIZES = [
  { sizeBytes: 4 * KiB, count: 4000, connections: 64 },
  { sizeBytes: 16 * MiB, count: 12, connections: 4 },
];
const ORIGIN = "https://shop.example";

const xml = (fields: XmlFields) => bodyOf(Buffer.from(renderElements(fields)));

interface Way {
  request(index: number): Request;
  isRight(reply: Reply): boolean;
  /** It moves none of the object's bytes, so a large object takes as many requests to time as a small one. */
  isLight?: true;
}

export async function protocol(): Promise<void> {
  const gateway = await startPlimsoll("Plimsoll");
  await gateway.admin.buckets.update(BUCKET, { public: true });
  const CORSRule = { AllowedOrigin: ORIGIN, AllowedMethod: "GET" };
  await ask(gateway, { method: "PUT", query: { cors: "" }, body: xml({ CORSConfiguration: { CORSRule } }) });

  const rows = new Map<string, string[]>();
  for (const size of SIZES) {
    const ways = await waysOf(gateway, bodyOf(randomBytes(size.sizeBytes)));
    for (const [name, { request, isRight, isLight }] of Object.entries(ways)) {
      const { count, connections } = (isLight && SIZES[0]) || size;
      const run = () =>
        drive(
          gateway,
          Array.from({ length: scaled(count) }, (_, index) => request(index)),
          connections,
          isRight,
        );
      rows.set(name, [...(rows.get(name) ?? []), figure(median([await run(), await run(), await run()]))]);
    }
  }
  printTable(
    ["Per second", ...SIZES.map(({ sizeBytes }) => `${sizeOf(sizeBytes)} objects`)],
    [...rows].map(([name, rates]) => [name, ...rates]),
  );
}

async function waysOf(gateway: Plimsoll, body: Body): Promise<Record<string, Way>> {
  // Only an object's last part may be small.
  const parts = body.bytes.length < 5 * MiB ? 1 : 4;
  const inParts = await storeInParts(gateway, body, parts);
  const plain = randomUUID();
  await ask(gateway, { method: "PUT", key: plain, body });

  const stored = (reply: Reply) => reply.status < 300 && reply.head.includes(body.md5);
  const put = (headers: Record<string, string>): Way => ({
    request: () =>
      sign(gateway, { method: "PUT", key: randomUUID(), body: { ...body, sha256: "UNSIGNED-PAYLOAD" }, headers }),
    isRight: stored,
  });
  const whole = (reply: Reply) => reply.status < 300 && reply.bodyBytes === body.bytes.length;
  const anonymous = (...headers: string[]): Way => ({
    request: () => unsigned(`GET /${BUCKET}/${plain}`, headers),
    isRight: whole,
  });
  const light = (call: Call, answer: string): Way => ({
    request: () => sign(gateway, { key: inParts, keepsBody: true, ...call }),
    isRight: (reply) => reply.status === 200 && reply.body.includes(answer),
    isLight: true,
  });
  const Tagging = { TagSet: { Tag: { Key: "team", Value: "a" } } };
  return {
    PUT: put({}),
    "PUT, If-None-Match": put({ "if-none-match": "*" }),
    "PUT, with 3 tags": put({ "x-amz-tagging": "team=a&project=b&keep=yes" }),
    "POST of a form": { request: formsOf(gateway, body, "sized"), isRight: stored },
    "POST of a form of no stated length": { request: formsOf(gateway, body, "chunked"), isRight: stored },
    GET: { request: () => sign(gateway, { method: "GET", key: plain }), isRight: whole },
    "GET, by partNumber": {
      request: (index) =>
        sign(gateway, { method: "GET", key: inParts, query: { partNumber: `${1 + (index % parts)}` } }),
      isRight: whole,
    },
    "GET, public": anonymous(),
    "GET, public, with CORS": anonymous(`origin: ${ORIGIN}`),
    PutObjectTagging: light({ method: "PUT", query: { tagging: "" }, body: xml({ Tagging }) }, ""),
    GetObjectTagging: light({ method: "GET", query: { tagging: "" } }, "<Key>team"),
    GetObjectAttributes: light(
      { method: "GET", query: { attributes: "" }, headers: { "x-amz-object-attributes": "ETag,ObjectParts" } },
      "<PartsCount>",
    ),
  };
}

/** Returns the key of a new object, each of whose parts is `part`. */
async function storeInParts(gateway: Plimsoll, part: Body, count: number): Promise<string> {
  const key = randomUUID();
  const created = await ask(gateway, { method: "POST", key, query: { uploads: "" } });
  const uploadId = /<UploadId>(\w+)/.exec(created)?.[1] ?? "";
  const Part = Array.from({ length: count }, (_, index) => ({ PartNumber: `${index + 1}`, ETag: part.md5 }));
  for (const { PartNumber } of Part)
    await ask(gateway, { method: "PUT", key, query: { partNumber: PartNumber, uploadId }, body: part });
  await ask(gateway, { method: "POST", key, query: { uploadId }, body: xml({ CompleteMultipartUpload: { Part } }) });
  return key;
}

function unsigned(line: string, headers: string[], opening = "", body?: Buffer): Request {
  const head = Buffer.from([`${line} HTTP/1.1`, "host: 127.0.0.1", ...headers, "", opening].join("\r\n"));
  return { head, body, isHead: false, keepsBody: false };
}

/** The forms differ only before their file, so they share the rest. */
function formsOf({ credentials }: Plimsoll, { bytes }: Body, framing: "sized" | "chunked"): () => Request {
  const conditions = [{ bucket: BUCKET }, ["starts-with", "$key", ""]];
  const policy = Buffer.from(JSON.stringify({ expiration: "2099-01-01T00:00:00Z", conditions })).toString("base64");
  const signature = createHmac("sha1", credentials.secretAccessKey).update(policy).digest("base64");
  const boundary = randomUUID();
  const closing = `\r\n--${boundary}--\r\n`;
  const rest = Buffer.concat([bytes, Buffer.from(framing === "sized" ? closing : `${closing}\r\n0\r\n\r\n`)]);
  return () => {
    const opening = Object.entries({
      key: randomUUID(),
      AWSAccessKeyId: credentials.accessKeyId,
      policy,
      signature,
      file: "",
    })
      .map(([name, value]) => `--${boundary}\r\nContent-Disposition: form-data; name="${name}"\r\n\r\n${value}`)
      .join("\r\n");
    const length = opening.length + bytes.length + closing.length;
    const type = `content-type: multipart/form-data; boundary=${boundary}`;
    return framing === "sized"
      ? unsigned(`POST /${BUCKET}`, [type, `content-length: ${length}`], opening, rest)
      : unsigned(`POST /${BUCKET}`, [type, "transfer-encoding: chunked"], `${length.toString(16)}\r\n${opening}`, rest);
  };
}
