import fc from "fast-check";
import { expect, test } from "vitest";
import { sendTo } from "../../support/wire.ts";
import { Bucket } from "../set-up.ts";
import { CONTROLS, check, damageTo, expectAnswer, INHERITED, PRINTABLE, setUpStrict, WHOLE } from "./mutations.ts";

const JSON_TOKENS = [
  "{}",
  "[]",
  "null",
  "true",
  "[[1]]",
  '{"a":1}',
  "\\u0000",
  "\\ud800",
  "$\u007ba}",
  "?",
  "::",
  "/129",
];

const POLICY = JSON.stringify({
  Version: "2012-10-17",
  Id: "one",
  Statement: [
    {
      Sid: "read",
      Effect: "Allow",
      Principal: { AWS: ["arn:aws:iam::TENANT:root"] },
      Action: ["s3:Get*", "s3:ListBucket"],
      Resource: ["arn:aws:s3:::files", "arn:aws:s3:::files/a?/*"],
      Condition: {
        IpAddress: { "aws:SourceIp": ["127.0.0.0/8", "::1/128"] },
        NumericLessThanIfExists: { "s3:max-keys": 9 },
      },
    },
    {
      Effect: "Deny",
      Principal: "*",
      Action: "s3:GetObject",
      Resource: "arn:aws:s3:::files/*",
      Condition: {
        DateGreaterThan: { "aws:CurrentTime": "2020-01-01T00:00:00Z" },
        Bool: { "aws:SecureTransport": false },
        Null: { "aws:Referer": "true" },
        "ForAnyValue:StringLike": { "s3:ExistingObjectTag/team": ["r*d"] },
      },
    },
  ],
});

test("a damaged policy is refused, or is kept as it was sent and decides requests", async () => {
  const { s3, raw, id } = await setUpStrict();
  await s3.putObject({ Bucket, Key: "ab/c", Body: "content", Tagging: "team=red" });
  const policy = POLICY.replace("TENANT", id);
  expect((await raw.send("PUT /files?policy", {}, policy)).status).toBeLessThan(300);
  expect((await raw.send("GET /files/ab/c")).status).toBe(403);

  /** Any value in place of a name, a text or a list. */
  const values = fc.constantFrom(...JSON_TOKENS.slice(0, 6), ...INHERITED.map((name) => `"${name}"`), '""', "1e999");
  const replaced = fc.tuple(fc.nat(999), values).map(([pick, value]) => {
    const stretches = [...policy.matchAll(/"[^"]*"/g), ...policy.matchAll(/\[[^[\]]*\]|\{[^{}]*\}/g)];
    const { index, 0: stretch } = stretches[pick % stretches.length]!;
    return policy.slice(0, index) + value + policy.slice(index + stretch.length);
  });
  const inText = /(?<=[:,[{]")[^"]*/g;
  const damaged = damageTo([WHOLE, inText, inText], [...PRINTABLE, ...CONTROLS, ...JSON_TOKENS]).map((damage) =>
    damage(policy),
  );
  await check(
    fc.asyncProperty(fc.noBias(fc.oneof(damaged, replaced)), async (text) => {
      const reply = await raw.send("PUT /files?policy", {}, Buffer.from(text, "latin1"));
      expectAnswer(reply);
      if (reply.status >= 400) return;
      const kept = (await raw.send("GET /files?policy")).body.toString("latin1");
      expect(kept).toBe(text.replace(/^\xef\xbb\xbf/, ""));
      for (const line of ["GET /files/ab/c", "GET /files?max-keys=3", "GET /files?policyStatus"])
        expectAnswer(await raw.send(line));
    }),
  );
});

test("a resumable slot moves on by a PATCH's whole body or not at all, whatever its headers", async () => {
  const { admin } = await setUpStrict();
  const { url } = await admin.slots.create(Bucket, { key: "a", declaredBytes: 2 ** 30, resumable: true });
  const tus = { "tus-resumable": "1.0.0" };
  const body = "12345";
  let offset = 0;
  const names = ["tus-resumable", "content-type", "upload-offset", "upload-offset", "x-http-method-override"];
  const others = ["upload-length", "upload-defer-length", "upload-metadata", "upload-checksum", "upload-concat"];
  await check(
    fc.asyncProperty(
      fc.noBias(fc.constantFrom(...names, ...others)),
      damageTo([WHOLE], PRINTABLE),
      async (name, damage) => {
        const headers = { ...tus, "content-type": "application/offset+octet-stream", "upload-offset": `${offset}` };
        const value = damage({ ...headers, "x-http-method-override": "PATCH" }[name] ?? "name YQ==");
        const reply = await sendTo(url, "PATCH", { ...headers, [name]: value }, body);
        if (reply.status === 204) {
          if (name === "upload-offset") expect(Number(value)).toBe(offset);
          offset += body.length;
        } else expect(`${reply.status} ${reply.body}`).toMatch(/^4\d\d .*[a-z]+ [a-z]+ [a-z]+/s);
        expect((await sendTo(url, "HEAD", tus)).headers["upload-offset"]).toBe(`${offset}`);
      },
    ),
  );
  expect(offset).toBeGreaterThan(0);
});
