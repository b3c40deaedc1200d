import type { Browser, BrowserContextOptions } from "playwright-core";
import { beforeAll, expect, onTestFinished } from "vitest";
import { launchChromium } from "./chromium.ts";

/** Polls for as long as a busy machine may need. */
export const eventually = <Value>(read: () => Value) => expect.poll(read, { timeout: 60_000 });

/** Starts Chromium for the suite. A page that throws, or breaks its content security policy, fails its test. */
export function useChromium() {
  let browser: Browser;
  beforeAll(async () => {
    browser = await launchChromium();
    return () => browser.close();
  });

  return async function open(url: string, options: BrowserContextOptions = {}) {
    const page = await browser.newPage({ locale: "en-GB", timezoneId: "UTC", ...options });
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => /Content.Security.Policy/.test(message.text()) && faults.push(message.text()));
    onTestFinished(async () => {
      await page.close();
      expect(faults).toEqual([]);
    });
    page.setDefaultTimeout(60_000);
    await page.goto(url);
    return page;
  };
}
