// The longest and costliest documents that a bucket or an object accepts.
import { renderElements, type XmlFields } from "../../src/base/xml.ts";
import { MAX_RULES } from "../../src/features/lifecycle/checks.ts";
import { type Body, bodyOf } from "../load.ts";

export const RULED = "ruled";
/** As long as a key may be. Every rule's prefix differs from it only at the end. */
export const LONG_KEY = "k".repeat(1024);

export const times = <Item>(count: number, itemOf: (index: number) => Item): Item[] =>
  Array.from({ length: count }, (_, index) => itemOf(index));

export const textBody = (text: string): Body => bodyOf(Buffer.from(text));
export const xmlBody = (fields: XmlFields): Body => textBody(renderElements(fields));

const tags = (count: number, valueLength = 256) =>
  times(count, (index) => ({ Key: String(index).padStart(valueLength / 2, "t"), Value: "v".repeat(valueLength) }));

export const LONG_HEADERS = {
  "content-disposition": "d".repeat(6000),
  "x-amz-meta-long": "m".repeat(2000),
  "x-amz-tagging": tags(10)
    .map(({ Key, Value }) => `${Key}=${Value}`)
    .join("&"),
};

export const rulePrefix = (index: number): string => String(index).padStart(LONG_KEY.length, "k");

/** A pattern that is compared in full at every place in a text, and never matches. */
const SLOW_PATTERN = `*!${"?".repeat(500)}*`;
const denial = { Effect: "Deny", Principal: "*", Action: "s3:*" };
export const POLICY = JSON.stringify({
  Version: "2012-10-17",
  Statement: [
    { ...denial, Resource: `arn:aws:s3:::${RULED}/${SLOW_PATTERN}` },
    { ...denial, Resource: "*", Condition: { StringLike: { "aws:Referer": SLOW_PATTERN } } },
    ...times(100, (index) => ({
      ...denial,
      Action: times(10, () => "s3:*"),
      Resource: `arn:aws:s3:::${RULED}/${index}/*`,
    })),
  ],
});

/** By the route that takes each, without its `versionId`. */
export const DOCUMENTS: Record<string, Body> = {
  "PUT /bucket?versioning": xmlBody({ VersioningConfiguration: { Status: "Enabled" } }),
  "PUT /bucket?object-lock": xmlBody({ ObjectLockConfiguration: { ObjectLockEnabled: "Enabled" } }),
  "PUT /bucket?encryption": xmlBody({
    ServerSideEncryptionConfiguration: { Rule: { ApplyServerSideEncryptionByDefault: { SSEAlgorithm: "AES256" } } },
  }),
  "PUT /bucket?lifecycle": xmlBody({
    LifecycleConfiguration: {
      Rule: times(MAX_RULES, (index) => ({
        ID: String(index).padStart(255, "i"),
        Status: "Enabled",
        Filter: { And: { Prefix: rulePrefix(index), Tag: tags(10, 128) } },
        Expiration: { Days: 1000 },
      })),
    },
  }),
  "PUT /bucket?cors": xmlBody({
    CORSConfiguration: {
      CORSRule: times(100, () => ({
        AllowedOrigin: "*",
        AllowedMethod: "GET",
        AllowedHeader: [...times(75, (index) => `x${index}*`), "h*"],
      })),
    },
  }),
  "PUT /bucket?tagging": xmlBody({ Tagging: { TagSet: { Tag: tags(50) } } }),
  "PUT /bucket?ownershipControls": xmlBody({
    OwnershipControls: { Rule: { ObjectOwnership: "BucketOwnerPreferred" } },
  }),
  "PUT /bucket?publicAccessBlock": xmlBody({ PublicAccessBlockConfiguration: { BlockPublicAcls: true } }),
  "PUT /bucket?policy": textBody(POLICY),
  "PUT /bucket/key?tagging": xmlBody({ Tagging: { TagSet: { Tag: tags(10) } } }),
  "PUT /bucket/key?legal-hold": xmlBody({ LegalHold: { Status: "OFF" } }),
  "PUT /bucket/key?retention": xmlBody({
    Retention: { Mode: "GOVERNANCE", RetainUntilDate: new Date(Date.now() + 3_600_000).toISOString() },
  }),
  "POST /bucket/key?restore": xmlBody({ RestoreRequest: { Days: 1 } }),
};

/** Its target is unknown, which is found only after every rule has been compared with every other. */
export const NOTIFICATION = xmlBody({
  NotificationConfiguration: {
    QueueConfiguration: times(100, (index) => ({
      Queue: "arn:aws:sqs:us-east-1::none",
      Event: "s3:ObjectCreated:*",
      Filter: { S3Key: { FilterRule: { Name: "prefix", Value: rulePrefix(index + 100) } } },
    })),
  },
});
