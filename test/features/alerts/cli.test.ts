import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Clock } from "../../../src/base/clock.ts";
import { DAY_MS } from "../../../src/base/time.ts";
import { setUp } from "../../cli/support.ts";
import { startReceiver } from "../../support/receiver.ts";

test("an operator sets a webhook and a feed, and pulls each row once", async () => {
  const { admin, tenant, pass, plimsoll, json, csv, table } = await setUp(new Clock().pin(Date.parse("2027-01-02")));
  const receiver = await startReceiver();
  const { s3 } = await tenant("acme", "one");
  await admin.tenants.update("acme", { externalId: "=1+1" });
  await admin.bucketQuota.replace("one", { maxBytes: 4 });

  const { id, secret } = await json(`webhook create ${receiver.url} --type limit.threshold`);
  await plimsoll("feed", "set", "openmeter", receiver.url, "--token", "om_1");
  await s3.putObject({ Bucket: "one", Key: "a", Body: "full" });
  await pass(DAY_MS);
  await pass(10_000);

  expect(secret).toMatch(/^whsec_/);
  const taken = receiver.taken().flat();
  expect(taken.map(({ type }) => type).sort()).toEqual(["limit.threshold", "plimsoll.usage"]);
  expect((await table("alert list --tenant acme"))[1][3]).toContain("has reached 100%");
  receiver.answer = () => 500;
  await plimsoll.fails("webhook", "test", id);

  const pull = "feed pull --cursor-file feed.cursor";
  expect(await csv(pull)).toEqual([
    expect.stringMatching(/^id,/),
    expect.stringContaining(",'=1+1,2027-01-02,acme,one,"),
  ]);
  const file = join(plimsoll.home, "feed.cursor");
  await writeFile(file, `\uFEFF${(await readFile(file, "utf8")).trim()}\r\n`);
  await pass(DAY_MS);
  expect(await json(pull)).toMatchObject([{ day: "2027-01-03" }]);
});
