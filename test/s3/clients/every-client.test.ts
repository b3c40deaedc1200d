import { randomBytes } from "node:crypto";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { newCertificate } from "../../support/certificate.ts";
import { MiB } from "../../support/gateway.ts";
import { lacks } from "../../support/programs.ts";
import { digestsOf, writeTree } from "../../support/run.ts";
import { CLIENTS } from "./clients.ts";
import { awkwardFiles, gatewayForClient } from "./support.ts";

const REASON = /Quota exceeded for bucket \S*files\S*: the storage limit is [\d.]+ MiB/;

for (const client of CLIENTS) {
  describe.skipIf(lacks("openssl", ...client.needs))(client.name, () => {
    // Over TLS a client frames and signs its bodies otherwise. It lists and deletes the same.
    test.for([
      ["uploads, lists, downloads, deletes and meets a quota", "HTTP"],
      ["uploads, downloads and meets a quota", "TLS"],
    ])("%s over %s", async ([, transport]) => {
      const certificate = transport === "TLS" ? await newCertificate() : undefined;
      const gateway = await gatewayForClient(["files"], certificate);
      const { admin, s3, expectExactCounters } = gateway;
      const usedBytes = async () => (await admin.stats.bucket("files")).usedBytes;
      const run = await client.open({ ...gateway, ...certificate }, "files");
      const { first, up, ls, down, remove } = client.verbs("files");
      const files: Record<string, Buffer> = { ...awkwardFiles(), large: randomBytes(client.largeBytes) };
      const folder = await writeTree(join(run.home, "up"), files);

      if (first) await run(...first);
      await run(...up);
      const objects = await expectExactCounters("files");
      expect(await usedBytes()).toBeGreaterThan(client.largeBytes);
      if (!client.isRepository) {
        expect(objects).toBe(Object.keys(files).length);
        expect((await s3.headObject({ Bucket: "files", Key: "large" })).ETag?.includes("-")).toBe(!client.isSentWhole);
      }

      await run(...down);
      expect(await digestsOf(join(run.home, client.downloads ?? "down"))).toEqual(await digestsOf(folder));

      if (transport === "HTTP") {
        const listing = await run(...ls);
        for (const name of Object.keys(files)) expect(listing).toContain(`${name}\n`);

        await run(...remove);
        const left = await expectExactCounters("files");
        if (client.isRepository) expect(await usedBytes()).toBeLessThan(MiB);
        else expect(left).toBe(0);
      }

      const heldBytes = await usedBytes();
      await admin.bucketQuota.update("files", { maxBytes: heldBytes + 3 * MiB });
      await rm(folder, { recursive: true });
      await writeTree(folder, { tooLarge: randomBytes(4 * MiB) });
      if (client.isRepository) await run.complains(REASON, ...up);
      else expect(await run.fails(...up)).toMatch(REASON);
      await expectExactCounters("files");
      expect(await usedBytes()).toBeLessThan(heldBytes + MiB);
    });
  });
}
