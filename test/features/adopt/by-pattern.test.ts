import { describe, expect, test } from "vitest";
import { answer, errorXml, onMethod, startProxy, when } from "../../content/stores/proxy.ts";
import { lacks } from "../../support/programs.ts";
import { bucketOn, cliOn, setUp } from "./support.ts";

describe.skipIf(lacks("radosgw"))("adopting", () => {
  test("by a pattern gives each tenant's folder a bucket, goes on past one that cannot be, and catches up", async () => {
    const world = await setUp();
    const { old, admin, acme } = world;
    const keys = ["acme/a", "acme/deep/b", "Bolt_EU/c", "no name/d", "loose"];
    await Promise.all(
      [...keys.map((key) => `customers/${key}`), "eu/u-x/in/1", "us/u-x/in/2", "us/u-x/out/3", "us/y/in/4"].map((key) =>
        old.put(key, "12"),
      ),
    );
    const { endpoint, credentials } = old.address;
    const plimsoll = await cliOn(world, {
      AWS_ACCESS_KEY_ID: credentials.accessKeyId,
      AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
    });
    const command = ["adopt", `s3://${old.name}`, "--endpoint", endpoint, "--by", "customers/{tenant}/"];
    const adopt = [...command, "--bucket", "{tenant}-files", "--yes"];

    expect(JSON.parse(await plimsoll(...command, "--format", "json"))).toMatchObject([
      { tenant: "Bolt_EU", bucket: "bolt-eu", outcome: "new", objects: 1, note: "creates the tenant" },
      { tenant: "acme", bucket: "acme", outcome: "new", objects: 2, bytes: 4 },
      { tenant: "no name", outcome: "skipped" },
    ]);
    expect(await plimsoll.fails(...adopt)).toMatch(
      /left where they are: customers\/loose\..*Adopted 3 objects \(6 B\) from 2 folders.*1 folder could not be adopted/s,
    );
    expect(await bucketOn(acme.s3, "acme-files").keys()).toEqual(["a", "deep/b"]);
    expect(await admin.stats.tenant("Bolt_EU")).toMatchObject({ usedObjects: 1 });

    await Promise.all([
      old.remove("customers/Bolt_EU/c"),
      old.remove("customers/no name/d"),
      old.put("customers/acme/e", "1"),
    ]);
    expect(JSON.parse(await plimsoll(...adopt, "--format", "json"))).toMatchObject([
      { tenant: "Bolt_EU", outcome: "adopted", objects: 0, note: "1 missing" },
      { tenant: "acme", outcome: "adopted", objects: 1 },
    ]);

    const find = (by: string) => admin.adoptions.folders({ source: old.address, by });
    expect(await find("*/u-{tenant}/in/")).toEqual({
      folders: ["eu", "us"].map((region) => ({ tenant: "x", prefix: `${region}/u-x/in/`, wildcards: [region] })),
      others: ["customers/acme/", "customers/loose", "us/u-x/out/", "us/y/"],
    });
    await expect(find("{tenant}_")).rejects.toThrow("must end with a slash");
  });

  test("brings each version's tags, and says what its key or its store cannot do", async () => {
    const { old, files, admin } = await setUp();
    await old.put("p/a", "1", { Tagging: "team=red&kept=a%20b" });
    await old.versioning("Enabled");
    await old.put("p/a", "2", { Tagging: "team=blue" });
    await old.put("p/b", Buffer.alloc(100_000));
    const before = await old.history();
    const proxy = await startProxy(old.address.endpoint);
    const request = { bucket: "files", source: { ...old.address, endpoint: proxy.endpoint, prefix: "p/" } };
    const plan = (more = {}) => admin.adoptions.plan({ ...request, count: false, ...more });
    const denied = answer(403, errorXml("AccessDenied"));
    const onTags = (key: string, fault: typeof denied) => when(({ url }) => url!.includes(`${key}?tagging`), fault);

    expect(await plan()).toMatchObject({ canDelete: true, leftBehind: [] });
    expect(await old.history()).toEqual(before);
    expect(await plan({ tags: false })).toMatchObject({ leftBehind: [] });
    proxy.fault = onMethod("DELETE", denied);
    expect(await plan()).toMatchObject({ canDelete: false });
    for (const fault of [denied, answer(501), answer(200, "the object itself".repeat(9999))]) {
      proxy.fault = onTags("", fault);
      expect((await plan()).leftBehind).toEqual([expect.stringContaining("object tags")]);
    }
    proxy.fault = onTags("p/b", denied);
    await expect(admin.adoptions.adopt(request)).rejects.toThrow(/Cannot read the tags of .*p\/b.*--no-tags/);

    proxy.fault = undefined;
    await admin.adoptions.adopt(request);
    const tagsOf = async (Key: string, VersionId?: string) =>
      (await files.s3.getObjectTagging({ Bucket: "files", Key, VersionId })).TagSet!.map(
        (tag) => `${tag.Key}=${tag.Value}`,
      );
    expect([await tagsOf("a"), await tagsOf("a", "null"), await tagsOf("b")]).toEqual([
      ["team=blue"],
      ["kept=a b", "team=red"],
      [],
    ]);
  });
});
