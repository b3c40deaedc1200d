import type { CORSRule } from "@aws-sdk/client-s3";
import { expect, test } from "vitest";
import { type Fields, sendTo } from "../support/wire.ts";
import { Bucket, OBJECT, outcome, setUp } from "./set-up.ts";

const CORSRules: CORSRule[] = [
  {
    ID: "uploads",
    AllowedOrigins: ["https://*.shop.example"],
    AllowedMethods: ["PUT", "POST"],
    AllowedHeaders: ["Content-Type", "x-amz-*"],
    ExposeHeaders: ["ETag"],
    MaxAgeSeconds: 600,
  },
  { AllowedOrigins: ["*"], AllowedMethods: ["GET"] },
];
const origin = "https://eu.shop.example";

const corsOf = ({ headers }: { headers: Fields }) =>
  Object.fromEntries(
    Object.entries(headers).flatMap(([name, value]) =>
      name.startsWith("access-control-") ? [[name.slice(15), value]] : [],
    ),
  );

test("the first rule that covers a request answers its preflight, and marks its reply", async () => {
  const { s3, s3Url, raw } = await setUp();
  const preflight = (origin: string, method: string, headers = "", path = "/files/key?X-Amz-Algorithm=any&uploads") =>
    sendTo(s3Url + path, "OPTIONS", {
      origin,
      "access-control-request-method": method,
      "access-control-request-headers": headers,
    });
  expect((await preflight(origin, "GET")).code).toBe("AccessForbidden");
  await s3.putBucketCors({ Bucket, CORSConfiguration: { CORSRules } });
  expect((await s3.getBucketCors({ Bucket })).CORSRules).toEqual(CORSRules);

  const allowed = await preflight(origin, "PUT", "content-type,X-Amz-Date");
  expect([allowed.status, corsOf(allowed)]).toEqual([
    200,
    {
      "allow-origin": origin,
      "allow-credentials": "true",
      "allow-methods": "PUT, POST",
      "allow-headers": "content-type, x-amz-date",
      "expose-headers": "ETag",
      "max-age": "600",
    },
  ]);
  for (const asked of [
    ["https://shop.example", "PUT"],
    [`${origin}.evil.example`, "PUT"],
    [origin, "DELETE"],
    [origin, "PUT", "authorization"],
    [origin, "GET", "", "/missing/key"],
  ] as Parameters<typeof preflight>[]) {
    const refused = await preflight(...asked);
    expect([refused.code, corsOf(refused)], `${asked}`).toEqual(["AccessForbidden", {}]);
  }
  expect((await sendTo(`${s3Url}/files/key`, "OPTIONS", { origin })).status).toBe(400);

  expect(corsOf(await raw.send("PUT /files/key", { origin }, "x"))).toMatchObject({ "expose-headers": "ETag" });
  expect(corsOf(await raw.send("DELETE /files/other", { origin }))).toEqual({});
  const unsigned = await sendTo(`${s3Url}/files/key`, "GET", { origin });
  expect([unsigned.status, corsOf(unsigned)]).toEqual([403, { "allow-origin": "*", "allow-methods": "GET" }]);
  // Or a browser would use what it had cached from an <img> for a fetch, and find no CORS headers on it.
  expect((await raw.send(`GET /files/${OBJECT.Key}`)).headers.vary).toContain("Origin");

  await s3.deleteBucketCors({ Bucket });
  await expect.poll(async () => (await preflight(origin, "GET")).code, { timeout: 60_000 }).toBe("AccessForbidden");
});

test("a rule that could not work is refused", async () => {
  const { s3, raw } = await setUp();
  const put = (CORSRules: CORSRule[]) => outcome(s3.putBucketCors({ Bucket, CORSConfiguration: { CORSRules } }));
  const rule = CORSRules[1]!;
  for (const wrong of [
    { AllowedOrigins: ["*.*.example"] },
    { AllowedMethods: ["OPTIONS"] },
    { AllowedHeaders: ["content-type, range"] },
    { ExposeHeaders: ["a\r\nb"] },
  ])
    expect(await put([{ ...rule, ...wrong }])).toBe("400 InvalidRequest");
  for (const rules of [[], Array(101).fill(rule), [{ ...rule, AllowedOrigins: [] }]])
    expect(await put(rules)).toBe("400 MalformedXML");
  const mistyped = "<CORSConfiguration><CORSRule><AllowedOrigins>*</AllowedOrigins></CORSRule></CORSConfiguration>";
  expect(`${(await raw.send("PUT /files?cors", {}, mistyped)).body}`).toContain("AllowedOrigins");
});
