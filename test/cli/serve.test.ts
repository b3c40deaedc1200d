import { readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import pg from "pg";
import { describe, expect, test } from "vitest";
import { PlimsollClient } from "../../src/client/index.ts";
import { describeEachDatabase, newDeployment } from "../support/deployment.ts";
import { CLI, environmentOf, s3Client, spawnGateway, startGateway } from "../support/gateway.ts";
import { lacks } from "../support/programs.ts";
import { filesIn, programAt } from "../support/run.ts";

const UNCONFIGURED = { adminToken: undefined, secret: undefined };

const exported = (text: string, variable: string) => new RegExp(`${variable}=(\\S+)`).exec(text)![1]!;

async function dump(databaseUrl: string): Promise<string> {
  const client = new pg.Client(databaseUrl);
  await client.connect();
  const { rows } = await client
    .query("select schema_to_xml('public', false, false, '') as xml")
    .finally(() => client.end());
  return rows[0].xml;
}

describeEachDatabase("the first start", (dialect) => {
  test.skipIf(lacks("curl"))("prints lines that upload a file and meet a quota, and no later start does", async () => {
    const given = await newDeployment(dialect, UNCONFIGURED);
    const first = await spawnGateway(given);
    const [lines] = /^export .*?(?=\n\n)/ms.exec(first.output.stdout)!;
    const shell = await programAt(["/bin/sh", "-ec"]);

    expect(await shell(lines)).toMatch(
      /HTTP 200\n.*QuotaExceeded.*the storage limit is 1 MiB.*HTTP 403\n.*usedBytes +│ 6 B/s,
    );

    expect(await first.signal("SIGTERM")).toBe(0);
    const second = await spawnGateway(given);
    expect(second.output.stdout).toMatch(/^Plimsoll is ready\..*\n$/);
    const admin = new PlimsollClient({ url: second.adminUrl, token: exported(lines, "PLIMSOLL_ADMIN_TOKEN") });
    expect(await admin.stats.bucket("demo")).toMatchObject({ usedBytes: 6 });
    const s3 = s3Client(second.s3Url, {
      accessKeyId: exported(lines, "AWS_ACCESS_KEY_ID"),
      secretAccessKey: exported(lines, "AWS_SECRET_ACCESS_KEY"),
    });
    expect(await (await s3.getObject({ Bucket: "demo", Key: "hello.txt" })).Body!.transformToString()).toBe("hello\n");
  });

  test("keeps tokens and secrets out of the database and the log", async () => {
    const given = await newDeployment(dialect, { ...UNCONFIGURED, logLevel: "debug" });
    const { adminUrl, s3Url, output, signal } = await spawnGateway(given);
    const token = exported(output.stdout, "PLIMSOLL_ADMIN_TOKEN");
    const admin = new PlimsollClient({ url: adminUrl, token });
    const made = await admin.keys.create("demo", undefined, { idempotencyKey: "one" });
    const imported = { accessKeyId: "IMPORTED", secretAccessKey: "an-imported-secret" };
    await admin.keys.create("demo", imported, { idempotencyKey: "two" });
    await s3Client(s3Url, imported).putObject({ Bucket: "demo", Key: "signed", Body: "a" });
    const [, presigned, signature] = /UPLOAD='(.*Signature=(\w+))'/.exec(output.stdout)!;
    expect((await fetch(presigned!, { method: "PUT", body: "a" })).status).toBe(200);
    await signal("SIGTERM");

    const files = await Promise.all((await filesIn(given.dataDir!)).map((path) => readFile(path, "latin1")));
    const written = [output.stderr, ...files, given.databaseUrl && (await dump(given.databaseUrl))].join("\n");
    expect(output.stderr).toContain("/demo/hello.txt");
    expect(written).toContain(imported.accessKeyId);
    for (const secret of [token, made.secretAccessKey, imported.secretAccessKey, signature])
      expect(written).not.toContain(secret);
    expect((await stat(join(given.dataDir!, "secret"))).mode & 0o777).toBe(0o600);
  });
});

describe("plimsoll serve", () => {
  test("a configured token takes the place of one that was lost", async () => {
    const given = await newDeployment("sqlite");
    const lost = await startGateway({ ...given, adminToken: undefined });
    await lost.stop();

    const { admin, adminUrl } = await startGateway(given);

    await admin.tenants.create({ name: "acme" });
    const withLost = new PlimsollClient({ url: adminUrl, token: lost.server.generatedToken! });
    await expect(withLost.tenants.get("acme")).rejects.toMatchObject({ status: 401 });
  });

  test("says what is wrong with its settings, and a flag overrides its variable", async () => {
    const taken = new URL((await startGateway("sqlite")).s3Url).host;
    const env = { ...environmentOf(await newDeployment("sqlite")), PLIMSOLL_DATABSE_URL: "postgres://" };
    const serve = await programAt([process.execPath, CLI, "serve"], env);

    expect(await serve.fails("--workers", "gatway")).toContain('PLIMSOLL_WORKERS (--workers): "gatway" is none of');
    expect(await serve.fails("--tls-cert", "none.pem", "--tls-key", "none.pem")).toMatch(/TLS certificate.*none\.pem/);
    const errors = await serve.fails("--listen", taken);
    expect(errors).toContain(`Cannot listen on ${taken}: it is in use. Choose another address with --listen.`);
    expect(errors).toContain("warning: PLIMSOLL_DATABSE_URL is not a setting");
  });

  test("outlives a service manager's reload, with no certificate to reload", async () => {
    const { child, output, admin } = await spawnGateway(await newDeployment("sqlite", { logLevel: "info" }));

    child.kill("SIGHUP");

    await expect.poll(() => output.stderr, { timeout: 30_000 }).toContain("no TLS certificate");
    expect(await admin.tenants.create({ name: "acme" })).toMatchObject({ name: "acme" });
  });
});
