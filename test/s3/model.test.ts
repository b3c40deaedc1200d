// Walks S3's API model, as the AWS SDK has it. An operation or a member that a newer SDK adds fails here, until it has
// been built, found harmless or refused.
import { readFileSync } from "node:fs";
import * as sdk from "@aws-sdk/client-s3";
import { expect, test } from "vitest";
import type { Fields } from "../support/wire.ts";
import { Bucket, etagOf, setUp } from "./set-up.ts";

interface Member {
  name: string;
  target: unknown;
  traits: { httpHeader?: string; httpQuery?: string; httpPrefixHeaders?: string; httpPayload?: 1 };
}

const [LIST, STRUCTURE, OPERATION] = [1, 3, 9];
const resolved = (schema: unknown): unknown => (typeof schema === "function" ? resolved(schema()) : schema);

/** A structure's members, or those of a list's items. A schema is [kind, namespace, name, traits, ...]. */
function membersOf(given: unknown): Member[] {
  const schema = resolved(given);
  if (!Array.isArray(schema)) return [];
  if (schema.length === 2) return membersOf(schema[0]);
  if (schema[0] === LIST) return membersOf(schema[4]);
  if (schema[0] !== STRUCTURE) return [];
  return (schema[4] as string[]).map((name, index) => {
    const target = schema[5][index];
    return { name, target, traits: Array.isArray(target) && typeof target[1] === "object" ? target[1] : {} };
  });
}

const OPERATIONS = (Object.values(sdk) as unknown[]).flatMap((schema) =>
  Array.isArray(schema) && schema[0] === OPERATION
    ? { name: schema[2] as string, http: schema[3].http as [string, string], members: membersOf(schema[4]) }
    : [],
);

const REFERENCE = readFileSync(new URL("../../docs/reference/s3.md", import.meta.url), "utf8");
function listedUnder(heading: string) {
  const section = REFERENCE.split(`### ${heading}\n`)[1]!.split("\n#")[0]!;
  const names = [...section.matchAll(/^\|([^|]*)/gm)].flatMap(([, cell]) => cell!.match(/\w+/g) ?? []);
  return OPERATIONS.filter(({ name }) => names.includes(name));
}

const each = (names: string, value: string) => Object.fromEntries(names.split(/\s+/).map((name) => [name, value]));
const [PAST, FUTURE] = ["Sat, 01 Jan 2000 00:00:00 GMT", "Fri, 01 Jan 2100 00:00:00 GMT"];
const SSE_C = ["", "copy-source-"].flatMap((of) =>
  ["algorithm", "key", "key-md5"].map((part) => `x-amz-${of}server-side-encryption-customer-${part}`),
);

/** Headers and `?parameters`, each with a value that changes the answer. */
const HONOURED: Fields = {
  ...each(
    `?bucket-region ?continuation-token ?delimiter ?encoding-type ?key-marker ?marker ?max-buckets ?max-keys ?max-parts
    ?max-uploads ?part-number-marker ?partNumber ?prefix ?start-after ?upload-id-marker ?uploadId ?version-id-marker
    ?versionId ?response-cache-control ?response-content-disposition ?response-content-encoding
    ?response-content-language ?response-content-type ?response-expires content-md5 if-match x-amz-acl
    x-amz-bucket-object-lock-enabled x-amz-checksum-algorithm x-amz-checksum-type x-amz-checksum-crc32
    x-amz-checksum-crc32c x-amz-checksum-crc64nvme x-amz-checksum-md5 x-amz-checksum-sha1 x-amz-checksum-sha256
    x-amz-checksum-sha512 x-amz-copy-source x-amz-copy-source-if-match x-amz-copy-source-range
    x-amz-expected-bucket-owner x-amz-source-expected-bucket-owner x-amz-max-parts x-amz-part-number-marker
    x-amz-metadata-directive x-amz-tagging-directive x-amz-mp-object-size x-amz-object-attributes x-amz-object-ownership
    x-amz-object-lock-legal-hold x-amz-object-lock-mode x-amz-object-lock-retain-until-date x-amz-storage-class
    x-amz-server-side-encryption x-amz-transition-default-minimum-object-size ${SSE_C.join(" ")}`,
    "zz!",
  ),
  // What is stored has a limit.
  ...each(
    `cache-control content-disposition content-encoding content-language content-type expires x-amz-meta- x-amz-tagging
    x-amz-website-redirect-location`,
    "z".repeat(9000),
  ),
  ...each("if-none-match x-amz-copy-source-if-none-match", "*"),
  ...each("if-modified-since x-amz-copy-source-if-modified-since", FUTURE),
  ...each("if-unmodified-since x-amz-copy-source-if-unmodified-since x-amz-if-match-last-modified-time", PAST),
  "?fetch-owner": "true",
  range: "bytes=0-0",
  "x-amz-checksum-mode": "ENABLED",
  "x-amz-if-match-size": "9",
  "x-amz-optional-object-attributes": "RestoreStatus",
};
/** Every body has the first. The tests of Object Lock have the second, which matters only to a locked version. */
const HONOURED_ELSEWHERE = ["content-length", "x-amz-bypass-governance-retention"];

const IGNORED: Fields = {
  "x-amz-request-payer": "requester",
  "x-amz-sdk-checksum-algorithm": "CRC32",
  "x-amz-bucket-object-lock-token": "token",
  "x-amz-confirm-remove-self-bucket-access": "true",
  "x-amz-skip-destination-validation": "true",
  "x-amz-object-annotation-directive": "COPY",
  "x-amz-server-side-encryption-bucket-key-enabled": "true",
  "CompleteMultipartUpload x-amz-checksum-type": "COMPOSITE",
};

const REFUSED = each(
  `x-amz-bucket-namespace x-amz-checksum-xxhash64 x-amz-checksum-xxhash3 x-amz-checksum-xxhash128 x-amz-grant-read
  x-amz-grant-write x-amz-grant-read-acp x-amz-grant-write-acp x-amz-grant-full-control x-amz-if-match-initiated-time
  x-amz-mfa x-amz-object-lock-event-hold x-amz-object-lock-event-hold-duration-days x-amz-write-offset-bytes
  x-amz-object-lock-event-hold-duration-years x-amz-server-side-encryption-aws-kms-key-id
  x-amz-server-side-encryption-context`,
  "1",
);

/** The members of documents that are read, by the names of the model. */
const READ_ELEMENTS = `AbortIncompleteMultipartUpload AllowedHeaders AllowedMethods AllowedOrigins And
  ApplyServerSideEncryptionByDefault BlockPublicAcls BlockPublicPolicy CORSRules ChecksumCRC32 ChecksumCRC32C
  ChecksumCRC64NVME ChecksumMD5 ChecksumSHA1 ChecksumSHA256 ChecksumSHA512 Date Days DaysAfterInitiation DefaultRetention
  ETag Events Expiration ExpiredObjectDeleteMarker ExposeHeaders Filter FilterRules Grantee Grants ID Id IgnorePublicAcls
  Key KMSMasterKeyID LambdaFunctionArn LambdaFunctionConfigurations LastModifiedTime LocationConstraint MaxAgeSeconds
  MFADelete Mode Name NewerNoncurrentVersions NoncurrentDays NoncurrentVersionExpiration NoncurrentVersionTransitions
  ObjectLockEnabled ObjectOwnership ObjectSizeGreaterThan ObjectSizeLessThan Objects PartNumber Parts Permission Prefix
  QueueArn QueueConfigurations Quiet RestrictPublicBuckets RetainUntilDate Rule Rules SSEAlgorithm Size Status
  StorageClass Tag TagSet Tags TopicArn TopicConfigurations Transitions URI Value VersionId Years`.split(/\s+/);
/** A grantee without an ID or a URI is refused, whatever else it has. A restore has nothing to wait for. */
const IGNORED_ELEMENTS =
  "Owner DisplayName EmailAddress Type BucketKeyEnabled GlacierJobParameters Tier Description".split(" ");
/** Each with the element that holds it. */
const REFUSED_ELEMENTS: Fields = {
  ...each("Location Bucket", "CreateBucketConfiguration"),
  ...each("ChecksumXXHASH64 ChecksumXXHASH3 ChecksumXXHASH128", "Part"),
  ...each("EventHold EventHoldDuration", "Retention"),
  ...each("SelectParameters OutputLocation", "RestoreRequest"),
  DefaultEventHold: "DefaultRetention",
  BlockedEncryptionTypes: "Rule",
  EventBridgeConfiguration: "NotificationConfiguration",
};

const elementsOf = (schema: unknown): string[] =>
  membersOf(schema).flatMap(({ name, target }) =>
    name in REFUSED_ELEMENTS || IGNORED_ELEMENTS.includes(name) ? name : [name, ...elementsOf(target)],
  );

/** `nested("A B", "c")` is `<A><B>c</B></A>`. */
const nested = (names: string, inner = "") =>
  names.split(" ").reduceRight((xml, name) => `<${name}>${xml}</${name}>`, inner);

const PRIVATE = nested(
  "AccessControlPolicy AccessControlList Grant",
  "<Grantee><ID>OWNER</ID></Grantee><Permission>FULL_CONTROL</Permission>",
);
// biome-ignore format: a table
const BODIES: Fields = {
  ...each("PutObject UploadPart", "data"),
  ...each("PutBucketAcl PutObjectAcl", PRIVATE),
  ...each("PutBucketTagging PutObjectTagging", nested("Tagging TagSet")),
  CreateBucket:                       nested("CreateBucketConfiguration"),
  CompleteMultipartUpload:            nested("CompleteMultipartUpload Part", `<PartNumber>1</PartNumber><ETag>${etagOf("data")}</ETag>`),
  DeleteObjects:                      nested("Delete Object Key", "other"),
  PutBucketCors:                      nested("CORSConfiguration CORSRule", "<AllowedOrigin>*</AllowedOrigin><AllowedMethod>GET</AllowedMethod>"),
  PutBucketEncryption:                nested("ServerSideEncryptionConfiguration Rule ApplyServerSideEncryptionByDefault SSEAlgorithm", "AES256"),
  PutBucketLifecycleConfiguration:    nested("LifecycleConfiguration Rule", "<Filter/><Status>Disabled</Status><Expiration><Days>1</Days></Expiration>"),
  PutBucketNotificationConfiguration: nested("NotificationConfiguration"),
  PutBucketOwnershipControls:         nested("OwnershipControls Rule ObjectOwnership", "ObjectWriter"),
  PutBucketPolicy:                    '{"Statement": {"Effect": "Deny", "Principal": "*", "Action": "s3:DeleteBucket", "Resource": "*"}}',
  PutBucketVersioning:                nested("VersioningConfiguration Status", "Enabled"),
  PutObjectLegalHold:                 nested("LegalHold Status", "OFF"),
  PutObjectLockConfiguration:         nested("ObjectLockConfiguration", `<ObjectLockEnabled>Enabled</ObjectLockEnabled>${nested("Rule DefaultRetention", "<Mode>GOVERNANCE</Mode><Days>1</Days>")}`),
  PutObjectRetention:                 nested("Retention", "<Mode>GOVERNANCE</Mode><RetainUntilDate>2100-01-01T00:00:00Z</RetainUntilDate>"),
  PutPublicAccessBlock:               nested("PublicAccessBlockConfiguration"),
  RestoreObject:                      nested("RestoreRequest"),
};

const lineOf = ([method, uri]: [string, string], bucket = Bucket) =>
  `${method} /${bucket}${uri.replace("{Key+}", "key")}${uri.includes("?") ? "" : "?"}`;

test("every member of every supported operation is honoured, harmless, or refused by name", async () => {
  const { raw, s3, uploadParts } = await setUp();
  const ownerId = (await s3.listBuckets({})).Owner!.ID!;
  await s3.putBucketVersioning({ Bucket, VersioningConfiguration: { Status: "Enabled" } });
  await s3.putObjectLockConfiguration({ Bucket, ObjectLockConfiguration: { ObjectLockEnabled: "Enabled" } });
  await s3.putObject({ Bucket, Key: "source", Body: "data" });
  const faults: string[] = [];

  for (const { name, http, members } of listedUnder("Supported")) {
    const has = (member: string) => members.some((known) => known.name === member);
    const bucket = name === "ListBuckets" ? "" : /^(Create|Delete)Bucket$/.test(name) ? "spare" : Bucket;
    const body = BODIES[name]?.replace("OWNER", ownerId);
    const needed: Fields = {
      ...(has("CopySource") && { "x-amz-copy-source": "files/source" }),
      ...(has("ObjectAttributes") && { "x-amz-object-attributes": "ObjectParts" }),
      ...(has("UploadId") && has("PartNumber") && { "?partNumber": "1" }),
    };
    async function prepare() {
      if (name === "DeleteBucket") await s3.createBucket({ Bucket: bucket });
      if (has("UploadId") || name === "GetObjectAttributes") {
        const { upload, completion } = await uploadParts([Buffer.from("data")]);
        if (has("UploadId")) needed["?uploadId"] = upload.UploadId!;
        else return void (await s3.completeMultipartUpload(completion));
      }
      await s3.putObject({ Bucket, Key: "key", Body: "data", StorageClass: "GLACIER" });
    }
    /** What a read gives, or whether a write succeeds. */
    async function answer(added: Fields = {}, sent = body): Promise<string> {
      const fields = Object.entries({ ...needed, ...added });
      const query = fields.flatMap(([field, value]) => (field[0] === "?" ? `&${field.slice(1)}=${value}` : []));
      const headers = Object.fromEntries(fields.filter(([field]) => field[0] !== "?"));
      const reply = await raw.send(lineOf(http, bucket).replace("//", "/") + query.join(""), headers, sent);
      if (reply.status >= 400) return `${reply.status} ${/<Message>(.*)<\/Message>/.exec(`${reply.body}`)?.[1]}`;
      const { date: _, "x-amz-request-id": __, ...stable } = reply.headers;
      if (/GET|HEAD/.test(http[0])) return `${reply.status} ${JSON.stringify(stable)} ${reply.body}`;
      if (/^(Delete(Bucket|Object)$|Abort|Complete)/.test(name)) await prepare();
      return `${reply.status}`;
    }
    const check = (holds: boolean, fault: string) => holds || faults.push(`${name}: ${fault}`);
    const refuses = (got: string, named: string) =>
      /^(400|501) /.test(got) && got.toLowerCase().includes(named.toLowerCase().replace(/^(x-amz-)?checksum-?/, ""));

    if (has("Key") || name.startsWith("List") || name === "DeleteBucket") await prepare();
    const usual = await answer();
    check(usual.startsWith("2") || (name.startsWith("Get") && usual.startsWith("404")), usual);
    for (const { name: member, traits, target } of members) {
      const field = traits.httpQuery
        ? `?${traits.httpQuery}`
        : (traits.httpHeader ?? traits.httpPrefixHeaders)?.toLowerCase();
      const ignored = field && (IGNORED[`${name} ${field}`] ?? IGNORED[field]);
      if (!field) {
        check(Boolean(traits.httpPayload) || ["Bucket", "Key", "Body", "Policy"].includes(member), `${member} is new`);
        for (const element of new Set(elementsOf(target))) {
          const parent = REFUSED_ELEMENTS[element];
          if (!parent) check([...READ_ELEMENTS, ...IGNORED_ELEMENTS].includes(element), `<${element}> is new`);
          const sent = parent && body!.replace(`<${parent}>`, `$&${nested(element, "1")}`);
          if (sent) check(refuses(await answer({}, sent), element), `<${element}> is not refused`);
        }
      } else if (ignored) check((await answer({ [field]: ignored })) === usual, `${field} is not ignored`);
      else if (field in REFUSED) check(refuses(await answer({ [field]: "1" }), field), `${field} is not refused`);
      else if (field in HONOURED)
        check((await answer({ [field]: HONOURED[field]! })) !== usual, `${field} does nothing`);
      else check(HONOURED_ELSEWHERE.includes(field), `${field} is new`);
    }
  }
  expect(faults).toEqual([]);
});

test("every other operation is in the reference, and none passes for a plain read, write or delete", async () => {
  const { raw } = await setUp();
  const [unset, refused] = [listedUnder("Answered as not configured"), listedUnder("Refused")];
  const listed = [...listedUnder("Supported"), ...unset, ...refused];
  expect(OPERATIONS.filter((operation) => !listed.includes(operation)).map(({ name }) => name)).toEqual([]);

  for (const operation of [...unset, ...refused]) {
    const { name, http, members } = operation;
    if (name === "ListDirectoryBuckets" || name === "WriteGetObjectResponse") continue;
    const { status } = await raw.send(lineOf(http) + (members.some((member) => member.name === "Id") ? "&id=1" : ""));
    expect(unset.includes(operation) ? [200, 204, 404] : [501], name).toContain(status);
  }
});
