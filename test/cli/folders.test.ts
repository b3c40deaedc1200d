import { expect, test } from "vitest";
import { setUp } from "./support.ts";

test("folder quotas are set, shown, listed, boosted and removed", async () => {
  const { tenant, plimsoll, json, csv, table } = await setUp();
  const { s3 } = await tenant("acme", "home");
  await s3.putObject({ Bucket: "home", Key: "users/=ann/a", Body: "12345" });

  expect(await json("quota set --bucket home --prefix users/*/ --max-bytes 1KiB")).toMatchObject({ maxBytes: 1024 });
  expect((await table("quota boost --bucket home --prefix users/=ann/ --bytes 1KiB --until 2100-01-01"))[0]).toEqual([
    "maxBytes",
    "2 KiB (2048 bytes)",
    "from its rule, with 1 KiB more until 2100-01-01T00:00:00.000Z",
  ]);
  expect((await csv("quota folders --bucket home"))[1]).toMatch(/^users\/=ann\/,users\/\*\/,5,1,2043,2048,/);
  expect(await json("quota folders --bucket home --rules")).toMatchObject([{ pattern: "users/*/" }]);
  await json("quota remove --bucket home --prefix users/*/");
  expect(await json("stats --bucket home --prefix users/")).toMatchObject({ usedBytes: 5, availableBytes: null });

  const fails = (line: string) => plimsoll.fails(...line.split(" "));
  expect(await fails("quota set --tenant acme --prefix a/ --total-max-bytes 1")).toContain("--prefix needs --bucket");
  expect(await fails("quota boost --bucket home --bytes 1GB")).toContain("Give both --bytes and --until");
});
