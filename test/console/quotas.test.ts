import { describe, expect, test } from "vitest";
import { eventually } from "../support/browser.ts";
import { collect, KiB, MiB, startGateway } from "../support/gateway.ts";
import { lacks } from "../support/programs.ts";
import { outcomeOf } from "../support/shop.ts";
import { useConsole } from "./support.ts";

describe.skipIf(lacks("chromium"))("quotas in the console", () => {
  const openConsole = useConsole();

  async function setUp() {
    const gateway = await startGateway("sqlite");
    const { s3 } = await gateway.tenant("acme", "photos");
    const put = (Key: string, sizeBytes: number) =>
      outcomeOf(s3.putObject({ Bucket: "photos", Key, Body: Buffer.alloc(sizeBytes) }));
    return { ...gateway, s3, put };
  }

  test("a quota set in the page refuses an S3 client, and the bar fills by itself", async () => {
    const { adminUrl, admin, s3, put } = await setUp();
    await s3.putBucketVersioning({ Bucket: "photos", VersioningConfiguration: { Status: "Enabled" } });
    await put("a", 100 * KiB);
    const { page, submit, sees, card, visit } = await openConsole(adminUrl, "buckets/photos");
    /** The percentage of the bar that each part covers. */
    const bar = () =>
      page
        .locator(".bar")
        .evaluate((bar) =>
          [...bar.children].map((part) => Math.round((100 * part.getBoundingClientRect().width) / bar.clientWidth)),
        );
    const saturation = () =>
      page.locator(".bar .current").evaluate((part) => {
        const channels = getComputedStyle(part).backgroundColor.match(/\d+/g)!.map(Number);
        return Math.max(...channels) - Math.min(...channels);
      });
    await sees("100 KiB with no quota");
    expect(await saturation()).toBeLessThan(30);

    await submit("Edit quota", { Storage: " 1000 k" });
    expect((await admin.bucketQuota.get("photos")).maxBytes).toBe(1000 * KiB);
    await eventually(bar).toEqual([10, 0, 0, 0]);
    expect(await saturation()).toBeGreaterThan(100);

    await put("a", 100 * KiB);
    const upload = { Bucket: "photos", Key: "film.mov" };
    const { UploadId } = await s3.createMultipartUpload(upload);
    await s3.uploadPart({ ...upload, UploadId, PartNumber: 1, Body: Buffer.alloc(300 * KiB) });
    await admin.slots.create("photos", { key: "slot", declaredBytes: 200 * KiB });
    const outcomes = [];
    for (const key of "bcde") outcomes.push(await put(key, 100 * KiB));
    expect(outcomes).toEqual(["ok", "ok", "ok", "QuotaExceeded"]);
    await eventually(bar).toEqual([40, 10, 30, 20]);
    await sees("100% · 0 B free");

    await visit("");
    expect(await card("Nearest their limits").innerText()).toMatch(/photos.*100%.*Full now/s);
    expect(await card("Recent refusals").innerText()).toMatch(/photos.*the storage limit is 1000\sKiB/s);

    await page.getByRole("link", { name: "photos" }).first().click();
    await submit("Abort the upload of film.mov");
    await eventually(bar).toEqual([40, 10, 0, 20]);
    expect(await put("e", 100 * KiB)).toBe("ok");
    await submit("Remove quota");
    await sees("800 KiB with no quota");
  });

  test("by keyboard alone: a mistyped size is not sent, and a limit below present use says what will happen", async () => {
    const { adminUrl, admin, put } = await setUp();
    await put("a", 300 * KiB);
    await admin.bucketQuota.update("photos", {
      maxObjects: 7,
      maxBytesPerObject: 1234567,
      maxBytesByKind: { image: 5e6 },
    });
    const before = await admin.bucketQuota.get("photos");
    const { page, dialog, sees, visit, expectAccessible } = await openConsole(adminUrl, "buckets/photos");
    const focused = () => page.evaluate(() => document.activeElement?.ariaLabel ?? document.activeElement?.textContent);
    const keys = async (...names: string[]) => {
      for (const name of names) await page.keyboard.press(name);
    };
    await visit("buckets/photos");

    await keys("Tab");
    expect(await focused()).toBe("Skip to the content");
    await keys("Enter");
    for (let stops = 0; (await focused()) !== "Edit quota"; stops++) {
      expect(stops).toBeLessThan(12);
      await keys("Tab");
    }
    await keys("Enter");
    await dialog.waitFor();
    await page.keyboard.type("1,500 GB\n");
    await sees('"1,500 GB" is not a size. Use a point for decimals');
    expect(await admin.bucketQuota.get("photos")).toEqual(before);

    await keys("Control+A");
    await page.keyboard.type("100 kib");
    await sees(/below the 300\sKiB now in use. Nothing will be deleted.*more than 200\sKiB has been freed/);
    await expectAccessible();
    await keys("Enter");
    await sees("300% · 200 KiB over");
    expect(await admin.bucketQuota.get("photos")).toEqual({ ...before, maxBytes: 100 * KiB });
    expect(await focused()).toBe("Edit quota");
    await keys("Enter");
    await dialog.waitFor();
    await keys("Escape");
    await dialog.waitFor({ state: "detached" });
  });

  test("the limit on overhead is shown with its default, and is set for an account and in a plan", async () => {
    const { adminUrl, admin, put } = await setUp();
    await admin.tenantQuota.update("acme", { totalMaxBytes: 4 * MiB });
    const { submit, card, visit, press, dialog } = await openConsole(adminUrl, "tenants/acme");
    expect(await card("Quota").innerText()).toMatch(/Overhead\s+65\sMiB\s+1\sKiB in use/);
    await submit("Edit quota", { Overhead: "100" });
    expect(await put("a", 0)).toBe("QuotaExceeded");

    await visit("plans");
    await press("Limits of free");
    await dialog.getByLabel("Overhead").first().fill("2 GB");
    await dialog.getByLabel("Overhead").last().fill("1 GB");
    await press("Save");
    await eventually(() => admin.plans.get("free")).toMatchObject({
      tenantQuota: { maxOverheadBytes: 2e9 },
      bucketQuota: { maxOverheadBytes: 1e9 },
    });
  });

  test("folder quotas, boosts and a tenant's quota reach the ledger", async () => {
    const { adminUrl, admin, put } = await setUp();
    await admin.plans.put("small", { tenantQuota: { totalMaxBytes: 100 } });
    await put("users/ann/a", 600);
    const { page, submit, sees, press, visit, card } = await openConsole(adminUrl, "buckets/photos");

    await submit("New folder quota", { Folder: "users/*/", Storage: "1 kB" });
    await card("Folder quotas").getByText("600 B of 1000 B").waitFor();
    expect(await put("users/ann/b", 401)).toBe("QuotaExceeded");
    await submit("Edit users/ann/", { Storage: "2 kB" });
    expect(await put("users/ann/b", 401)).toBe("ok");
    await submit("Remove the quota of users/*/");
    expect(await collect(admin.folders.rules("photos"))).toEqual([]);

    await visit("tenants/acme");
    await page.getByRole("link", { name: "Billing" }).click();
    await card("Buckets by byte-seconds").getByRole("link", { name: "photos" }).waitFor();
    await admin.tenants.update("acme", { plan: "small" });
    await submit("Edit quota", { "Total storage": "1001" });
    expect(await put("more", 1)).toBe("QuotaExceeded");
    await submit("Boost", { "Extra storage": "1 MB" });
    expect(await put("more", 1)).toBe("ok");
    await press("End the boost");
    await eventually(async () => (await admin.tenantQuota.effective("acme")).totalMaxBytes).toBe(1001);
    // A dialog has the figures that the page had as it opened.
    await page.getByText("It includes a boost").waitFor({ state: "detached" });
    await press("Remove quota");
    await sees(/below the 1002\sB now in use/);
  });
});
