// A flood for each line of S3's route table. A line that is not named here gets a request made from the route alone.
import { ROUTES } from "../../src/s3/router.ts";
import { type Body, bodyOf, type Call, KiB, sign, type Target } from "../load.ts";
import { type BusyBucket, type BusyTenant, completionOf, configure, LARGE, PARTS, SMALL } from "./busy-tenant.ts";
import { DOCUMENTS, LONG_HEADERS, LONG_KEY, NOTIFICATION, textBody, times, xmlBody } from "./documents.ts";
import { cycled, type Flood } from "./flood.ts";

/** What a flood changes in its route's plain request. The query and the headers are added to that request's. */
type Changes = Partial<Call> & { target?: Target };

interface Variant extends Pick<Flood, "clients" | "durationMs"> {
  label?: string;
  changes?: Changes | ((bucket: BusyBucket, index: number) => Changes);
}

function plainCall(route: string, { bucket, versionId, uploadId }: BusyBucket): Call {
  const [method = "", path, ...subresources] = route.split(/[ ?&]/);
  const values: Record<string, string> = { versionId, uploadId, partNumber: "1", "list-type": "2", id: "id" };
  const query = Object.fromEntries(subresources.map((name) => [name, values[name] ?? ""]));
  const key = path === "/bucket/key" ? LONG_KEY : undefined;
  if (method === "COPY") return { method: "PUT", key, query, headers: { "x-amz-copy-source": `${bucket}/large` } };
  return { method, key, query, body: DOCUMENTS[route.replace("&versionId", "")] };
}

const manyElements = (root: string, count: number) => textBody(`<${root}>${"<a/>".repeat(count)}</${root}>`);

function variantsOf({ crowded, ruled, full, versionIds, uploads }: BusyTenant): Record<string, Variant[]> {
  const listings: Variant[] = [
    { label: "1,000 folders", clients: 24, changes: { target: crowded, query: { prefix: "tree/", delimiter: "/" } } },
    { label: "long keys", clients: 24, changes: { target: crowded, query: { prefix: "long/" } } },
  ];
  const deleting = (label: string, target: Target, keyOf: (index: number) => string, clients = 32): Variant => {
    const body = xmlBody({ Delete: { Object: times(1000, (index) => ({ Key: keyOf(index) })) } });
    return { label, clients, changes: { target, body } };
  };
  const sized = (label: string, body: Body): Variant => ({ label, changes: { key: "written", body } });
  const [refused, accepted] = [completionOf("0".repeat(32)), completionOf()];
  const privateAcl = [{ changes: { headers: { "x-amz-acl": "private" } } }];
  const lastPart = [{ label: "the last of 10,000", changes: { key: "parts", query: { partNumber: String(PARTS) } } }];
  const attributes = { "x-amz-object-attributes": "ETag,Checksum,ObjectParts" };
  // The last header is one that no rule allows.
  const asked = [...times(63, (index) => `h${index}`), "z"].join();
  const cors = { origin: "https://example.com", "access-control-request-headers": asked };
  return {
    "PUT /bucket": [{ changes: (bucket, index) => ({ target: { ...bucket, bucket: `made-${index % 500}` } }) }],
    "DELETE /bucket": [{ label: "40,000 open uploads", clients: 8, changes: { target: crowded } }],
    "PUT /bucket?lifecycle": [{ label: "1,000 long rules", clients: 4, durationMs: 2000 }],
    "PUT /bucket?notification": [{ changes: { body: NOTIFICATION } }],
    "PUT /bucket?tagging": [
      {},
      { label: "30,000 elements", changes: { body: manyElements("Tagging", 30_000) } },
      { label: "100,000 elements", clients: 8, changes: { body: manyElements("Tagging", 99_999) } },
    ],
    "PUT /bucket?acl": privateAcl,
    "PUT /bucket/key?acl": privateAcl,
    "PUT /bucket/key?acl&versionId": privateAcl,
    "GET /bucket": listings,
    "GET /bucket?list-type": listings,
    "GET /bucket?versions": [
      ...listings,
      { label: "one key's markers", changes: { target: crowded, query: { prefix: "markers/" } } },
    ],
    "GET /bucket?uploads": [
      { label: "long headers", changes: { target: crowded } },
      { label: "1,000 folders", changes: { target: crowded, query: { prefix: "uploads/", delimiter: "/" } } },
    ],
    "GET /bucket/key": [
      {},
      { label: "1,000 clients", clients: 1000, changes: { target: crowded } },
      { label: "16 MiB", changes: { key: "large" } },
      { label: "under 300,000 markers", changes: { target: crowded, key: "markers/key" } },
      { label: "a policy's worst header", changes: { target: ruled, headers: { referer: "r".repeat(4096) } } },
      { label: "100 CORS rules", changes: { target: ruled, headers: cors } },
    ],
    "GET /bucket/key?partNumber": lastPart,
    "HEAD /bucket/key?partNumber": lastPart,
    "HEAD /bucket/key?versionId": [
      {},
      { label: "none of 300,000", changes: { target: crowded, key: "markers/key", query: { versionId: "null" } } },
    ],
    "GET /bucket/key?attributes": [{ label: "10,000 parts", changes: { key: "parts", headers: attributes } }],
    "GET /bucket/key?attributes&versionId": [{ changes: { headers: attributes } }],
    "PUT /bucket/key": [
      { changes: { headers: LONG_HEADERS, body: SMALL } },
      sized("256 KiB", bodyOf(LARGE.bytes.subarray(0, 256 * KiB))),
      sized("16 MiB", LARGE),
      { label: "over a quota", changes: { target: full, body: LARGE } },
    ],
    "COPY /bucket/key": [{ label: "16 MiB", changes: { key: "written" } }],
    "DELETE /bucket/key": [{ changes: { key: "markers/key" } }],
    "DELETE /bucket/key?versionId": [
      {
        changes: (_, index) => ({
          target: crowded,
          key: "versions/key",
          query: { versionId: cycled(versionIds, index) },
        }),
      },
    ],
    "POST /bucket?delete": [
      deleting("1,000 absent keys", full, (index) => `absent/${index}`),
      deleting("1,000 long keys, under a policy", ruled, (index) => `${"d".repeat(1000)}${index}`, 2),
    ],
    "POST /bucket/key?uploads": [{ changes: { key: "begun", headers: LONG_HEADERS } }],
    "PUT /bucket/key?partNumber&uploadId": [{ changes: { query: { partNumber: String(PARTS) }, body: SMALL } }],
    "COPY /bucket/key?partNumber&uploadId": [
      { label: "16 MiB", clients: 16, changes: { query: { partNumber: String(PARTS) } } },
    ],
    "POST /bucket/key?uploadId": [
      { label: "10,000 parts, refused", clients: 16, changes: { body: refused } },
      { label: "one of 10,000 parts, refused", clients: 16, changes: { body: ONE_WRONG_PART } },
      {
        label: "10,000 parts, repeated",
        clients: 8,
        changes: ({ completedId }) => ({ key: "parts", query: { uploadId: completedId }, body: accepted }),
      },
    ],
    "DELETE /bucket/key?uploadId": [
      { label: "10,000 parts" },
      {
        changes: (_, index) => {
          const { key, uploadId } = cycled(uploads, index);
          return { target: crowded, key, query: { uploadId } };
        },
      },
    ],
  };
}

const ONE_WRONG_PART = xmlBody({ CompleteMultipartUpload: { Part: { PartNumber: 1, ETag: "0" } } });

function nameOf(route: string, operation: string, label: string | undefined): string {
  const qualifiers = route.split(/[?&]/).filter((name) => name === "versionId" || name === "partNumber");
  return [[operation, ...qualifiers].join(" "), label].filter(Boolean).join(": ");
}

function requestOf(route: string, bucket: BusyBucket, { target = bucket, query, headers, ...rest }: Changes) {
  const plain = plainCall(route, bucket);
  const call = { ...plain, ...rest, query: { ...plain.query, ...query }, headers: { ...plain.headers, ...headers } };
  return sign(route.includes("/bucket") ? target : { ...target, bucket: "" }, call);
}

/** Half of the clients ask of each bucket, except about documents, which only the ruled bucket has. */
export function s3Floods(tenant: BusyTenant): Flood[] {
  const { crowded, ruled } = tenant;
  const variants = variantsOf(tenant);
  return [...ROUTES].flatMap(([route, { name }]) => {
    const [, method, subresource = ""] = /^(\w+) \/bucket\?(.*)/.exec(route) ?? [];
    const buckets = ROUTES.has(`PUT /bucket?${subresource}`) ? [ruled] : [crowded, ruled];
    return (variants[route] ?? [{}]).map(({ label, changes = {}, ...pace }) => ({
      ...pace,
      name: nameOf(route, name, label),
      port: ruled.port,
      requestOf(index: number, client: number) {
        const bucket = cycled(buckets, client);
        return requestOf(route, bucket, typeof changes === "function" ? changes(bucket, index) : changes);
      },
      after: async () => method === "DELETE" && configure(ruled, subresource),
    }));
  });
}
