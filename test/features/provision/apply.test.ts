import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer, text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { setUp } from "../../cli/support.ts";
import { ADMIN_TOKEN, describeEachDatabase } from "../../support/deployment.ts";
import { CLI, collect } from "../../support/gateway.ts";
import { writeTree } from "../../support/run.ts";
import { openShop, outcomeOf } from "../../support/shop.ts";
import { workbookOf } from "./workbooks.ts";

const numbered = (...rows: object[]): any[] => rows.map((row, index) => ({ row: index + 2, ...row }));

describeEachDatabase("a sheet", (dialect) => {
  const GOOD = [
    { name: "bolt", plan: "pro", email: "it@bolt.example", totalMaxBytes: 5, bucket: "new", maxObjects: 3 },
    { name: "bolt", suspended: true, bucket: "new", prefix: "users/*/", maxBytes: 2 },
    { name: "acme", totalMaxObjects: null, bucket: "one", prefix: "a/", maxBytes: 10 },
  ];

  test("sets what it names, leaves the rest, and changes nothing the second time", async () => {
    const { admin, put } = await openShop(dialect);
    await admin.tenantQuota.update("acme", { totalMaxBytes: 99, totalMaxObjects: 9 });
    await put("a/1", 10);

    expect(await admin.sheet.apply(numbered(...GOOD))).toMatchObject({ applied: true, changes: { length: 10 } });

    expect(await collect(admin.sheet.list())).toMatchObject([
      { name: "acme", totalMaxBytes: 99, totalMaxObjects: null },
      { name: "bolt", plan: "pro", email: "it@bolt.example", totalMaxBytes: 5, suspended: true },
    ]);
    expect(await admin.bucketQuota.get("new")).toMatchObject({ maxObjects: 3 });
    expect(await admin.folders.effective("new", "users/x/")).toMatchObject({ maxBytes: 2 });
    expect(await outcomeOf(put("a/2", 1))).toBe("QuotaExceeded");
    const audit = await collect(admin.audit());
    expect((await admin.sheet.apply(numbered(...GOOD))).changes).toEqual([]);
    expect(await collect(admin.audit())).toEqual(audit);
  });

  test("with one bad row applies nothing", async () => {
    const { admin } = await openShop(dialect);
    const audit = await collect(admin.audit());

    for (const [bad, column, message] of [
      [{ name: "c", plan: "gold", totalMaxBytes: 1, bucket: "ccc" }, "plan", "plan does not exist"],
      [{ name: "c", bucket: "two", maxBytes: 1 }, "bucket", "Another tenant"],
      [{ name: "c", bucket: "new" }, "bucket", "Row 2 gives this bucket to bolt"],
      [{ name: "c", maxBuckets: 0, bucket: "ccc" }, "bucket", "the limit on buckets is 0"],
      [{ name: "c", maxBytes: 1 }, "maxBytes", "needs a bucket"],
      [{ name: "c", watchedPrefixes: ["s3://none/c/"] }, "watchedPrefixes", "No watch covers"],
      [{ name: "bolt", totalMaxBytes: 6 }, "totalMaxBytes", "Row 2 gives another value"],
      [{ name: "bolt", bucket: "new", prefix: "*/x/", maxBytes: 1 }, "prefix", "rule"],
      [{ name: "Acme" }, "name", "only in letter case"],
    ] as const) {
      expect(await admin.sheet.apply(numbered(...GOOD, bad))).toEqual({
        applied: false,
        changes: [],
        problems: [{ row: 5, column, message: expect.stringContaining(message) }],
      });
    }
    expect(await collect(admin.audit())).toEqual(audit);
  });
});

test("apply shows its plan first, and takes back what tenant list gives", async () => {
  const { plimsoll, admin, tenant, s3Url } = await setUp();
  const { credentials } = await tenant("host", "far");
  await admin.watches.create({ address: "s3://far/data", endpoint: s3Url, credentials });
  const header = "Tenant;External ID;Plan;Plan expires;Quota;Suspended;Watched prefixes;May publish\n";
  await writeTree(plimsoll.home, {
    "in.csv": `${header}acme;=1+1;pro;2030-01-01;1,5 TB;yes;s3://far/data/a b/, s3://far/data/c,d/;yes\n`,
    "bad.csv": `Our tenants\n${header}\nbolt;;;;;;s3://far/data/a b/\n`,
  });

  expect(await plimsoll("apply", "in.csv")).toContain("1.36 TiB (1500000000000 bytes)");
  expect(await collect(admin.tenants.list())).toHaveLength(1);
  await plimsoll("apply", "in.csv", "--yes");
  expect(await plimsoll.fails("apply", "bad.csv", "--yes")).toContain(
    "cell G4 (Watched prefixes): s3://far/data/a b/ is given to acme too.",
  );
  const before = await collect(admin.sheet.list());
  expect(before[0]).toMatchObject({
    externalId: "=1+1",
    suspended: true,
    mayPublish: true,
    watchedPrefixes: ["s3://far/data/a b/", "s3://far/data/c,d/"],
  });

  await writeTree(plimsoll.home, { "out.csv": await plimsoll("tenant", "list", "--format", "csv") });
  const blank = {
    externalId: null,
    plan: null,
    planExpiresAt: null,
    totalMaxBytes: null,
    suspended: false,
    mayPublish: false,
    watchedPrefixes: [],
  };
  expect((await admin.sheet.apply(numbered({ name: "acme", ...blank }))).changes).toHaveLength(7);
  await plimsoll("apply", "out.csv", "--yes");

  expect(await collect(admin.sheet.list())).toEqual(before);
});

test("an apply that is cut off says how far it got, and a second run finishes", async () => {
  const { plimsoll, admin, adminUrl } = await setUp();
  let child: ChildProcess | undefined;
  let cut: (response: ServerResponse) => unknown;
  // It passes a reply on as far as the first report of changes.
  const proxy = createServer(async (request, response) => {
    const headers = { authorization: `Bearer ${ADMIN_TOKEN}`, "content-type": "application/json" };
    const reply = await fetch(adminUrl + request.url, { method: "POST", headers, body: await buffer(request) });
    const whole = await reply.text();
    const [begun] = /^.*?"tenants changed".*?\n/s.exec(whole) ?? [];
    response.setHeader("content-type", "application/x-ndjson");
    if (begun) response.write(begun, () => cut(response));
    else response.end(whole);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void proxy.close());
  const env = {
    PLIMSOLL_ADMIN_URL: `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`,
    PLIMSOLL_ADMIN_TOKEN: ADMIN_TOKEN,
  };
  const howFar = "It got at least as far as tenants changed: 0 of 1 (0%). What was done stays.";
  const endings: [typeof cut, string][] = [
    [(response) => response.end(), `The server stopped before the work was done. ${howFar}`],
    [(response) => response.socket?.end(), `was lost before the work was done. ${howFar}`],
    [() => child?.kill("SIGINT"), "error: Stopped. "],
  ];
  for (const [index, [ending, message]] of endings.entries()) {
    cut = ending;
    child = spawn(process.execPath, [CLI, "apply", "-", "--yes"], { env });
    child.stdin!.end(`name\ncut-${index}`);
    const [stderr, [status]] = await Promise.all([text(child.stderr!), once(child, "exit")]);
    expect(stderr).toContain(message);
    expect([status, stderr]).toEqual([1, expect.stringMatching(/Run the same command again to finish.\n$/)]);
  }

  await writeTree(plimsoll.home, { "in.xlsx": workbookOf({ Old: [["name"]], New: [["name"], ["cut-0"], ["last"]] }) });
  await plimsoll("apply", "in.xlsx", "--sheet", "New", "--yes");
  expect((await collect(admin.tenants.list())).map(({ name }) => name)).toEqual(["cut-0", "cut-1", "cut-2", "last"]);
});
