import { randomBytes } from "node:crypto";
import { GetObjectCommand, PutObjectCommand } from "@aws-sdk/client-s3";
import { createPresignedPost } from "@aws-sdk/s3-presigned-post";
import { getSignedUrl } from "@aws-sdk/s3-request-presigner";
import { describe, expect, test } from "vitest";
import { useChromium } from "../support/browser.ts";
import { MiB } from "../support/gateway.ts";
import { lacks } from "../support/programs.ts";
import { sendTo } from "../support/wire.ts";
import { Bucket, OBJECT, setUp } from "./set-up.ts";

/** Writes what it can reach of its origin into the page. */
const SCRIPT = `
  const reach = (what) => { try { what(); return "reached"; } catch { return "denied"; } };
  const found = [self.origin, ...[() => document.cookie, () => localStorage, () => navigator.serviceWorker.controller].map(reach)];
  document.documentElement.setAttribute("data-found", found.join(" "));`;

describe.skipIf(lacks("chromium"))("in Chromium", () => {
  const open = useChromium();

  test("a tenant's page runs, but not as the gateway, whether it is public or presigned", async () => {
    const { s3, s3Url, admin } = await setUp();
    await admin.buckets.update(Bucket, { public: true });
    const html = `<!doctype html><script>${SCRIPT}</script>`;
    const svg = `<svg xmlns="http://www.w3.org/2000/svg"><script><![CDATA[${SCRIPT}]]></script></svg>`;
    const page = await open("about:blank");
    for (const [ContentType, Body] of [
      ["text/html", html],
      ["video/mp4, text/html", html],
      ["unknown/unknown", html],
      ["image/svg+xml", svg],
    ]) {
      await s3.putObject({ ...OBJECT, ContentType, Body, CacheControl: "no-store" });
      for (const url of [`${s3Url}/files/key`, await getSignedUrl(s3, new GetObjectCommand(OBJECT))]) {
        await page.goto(url);
        expect(await page.locator(":root").getAttribute("data-found"), ContentType).toBe("null denied denied denied");
      }
    }

    await s3.putObject({ ...OBJECT, ContentType: "application/pdf", Body: html });
    const { headers } = await sendTo(`${s3Url}/files/key`);
    expect([headers["content-security-policy"], headers["x-content-type-options"]]).toEqual([undefined, "nosniff"]);
  });

  test("a page on another origin uploads with a form and with a URL, and reads why it is refused", async () => {
    const { s3, admin, adminUrl, read } = await setUp();
    const page = await open(`${adminUrl}/healthz`);
    const form = await createPresignedPost(s3, OBJECT);
    const url = await getSignedUrl(s3, new PutObjectCommand({ Bucket, Key: "put" }));
    const put = (body: string) =>
      page.evaluate(
        ([url, body]) =>
          fetch(url!, { method: "PUT", body }).then(
            async (reply) => reply.headers.get("etag") ?? (await reply.text()),
            () => "blocked",
          ),
        [url, body],
      );
    expect(await put("text")).toBe("blocked");
    const CORSRules = [{ AllowedOrigins: [adminUrl], AllowedMethods: ["PUT"], ExposeHeaders: ["ETag"] }];
    await s3.putBucketCors({ Bucket, CORSConfiguration: { CORSRules } });
    expect(await put("text")).toBe((await s3.headObject({ Bucket, Key: "put" })).ETag);
    await admin.bucketQuota.replace(Bucket, { maxBytes: 4 });
    expect(await put("longer")).toContain("QuotaExceeded");

    await admin.bucketQuota.remove(Bucket);
    const hidden = Object.entries(form.fields).map(
      ([name, value]) => `<input type="hidden" name="${name}" value="${value}">`,
    );
    await page.goto("about:blank");
    await page.setContent(`<form action="${form.url}" method="post" enctype="multipart/form-data">
      ${hidden.join("")}<input type="file" name="file"><input type="submit" name="submit"></form>`);
    const buffer = randomBytes(5 * MiB);
    await page.setInputFiles("[type=file]", { name: "a.bin", mimeType: "application/zip", buffer });
    const [reply] = await Promise.all([
      page.waitForResponse(form.url),
      page.click("[type=submit]", { noWaitAfter: true }),
    ]);
    expect(reply.status()).toBe(204);
    expect((await read()).equals(buffer)).toBe(true);
  });
});
