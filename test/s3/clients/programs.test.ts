// Programs that keep their own data in a bucket. Each does one job, with the settings that the manual gives it.
import { execFile, spawn } from "node:child_process";
import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { readdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { newCertificate } from "../../support/certificate.ts";
import { temporaryFolder } from "../../support/deployment.ts";
import { KiB, MiB } from "../../support/gateway.ts";
import { runSql, startPostgres, unprivilegedFolder } from "../../support/postgres.ts";
import { findProgram, lacks, type Program } from "../../support/programs.ts";
import { digestsOf, programAt, writeTree } from "../../support/run.ts";
import { awkwardFiles, awsVariables, gatewayForClient } from "./support.ts";

const refusal = expect.stringMatching(/Quota exceeded for bucket \S*files\S*: the storage limit is 30 MiB/);

/** Runs a script in a bucket that has room for two of its files of 12 MiB. Returns what it saw, and how many objects it left. */
async function runScript(library: Program, file: string) {
  const { admin, s3Url, credentials, expectExactCounters } = await gatewayForClient(["files"]);
  await admin.bucketQuota.update("files", { maxBytes: 30 * MiB });
  const interpreter = await programAt([findProgram(library)!], awsVariables(credentials));
  const seen = await interpreter(fileURLToPath(new URL(`programs/${file}`, import.meta.url)), s3Url, "files");
  return { ...JSON.parse(seen), objects: await expectExactCounters("files") };
}

test.skipIf(lacks("python-pyarrow"))("pyarrow writes, moves and reads Parquet files, and meets a quota", async () => {
  expect(await runScript("python-pyarrow", "with_pyarrow.py")).toEqual({
    ids: [4, 5, 6, 7],
    isEqual: true,
    entries: {
      "files/sales": "Directory",
      "files/sales/day=june 1": "Directory",
      "files/sales/day=june 1/a+b.parquet": "File",
    },
    refusal,
    objects: 4,
  });
});

test.skipIf(lacks("python-s3fs"))("s3fs writes in parts, appends, moves and reads, and meets a quota", async () => {
  expect(await runScript("python-s3fs", "with_s3fs.py")).toEqual({
    isEqual: true,
    tail: "the end",
    files: ["files/logs/empty", "files/logs/june 1+2"],
    refusal,
    objects: 3,
  });
});

test.skipIf(lacks("ruby-aws-sdk-s3"))("Ruby's SDK uploads in parts, moves, presigns and meets a quota", async () => {
  expect(await runScript("ruby-aws-sdk-s3", "with_aws_sdk.rb")).toEqual({
    isEqual: true,
    metadata: { owner: "sales" },
    note: "presigned",
    keys: ["note.txt", "videos/naïve 1+2.mp4"],
    refusal,
    objects: 0,
  });
});

test.skipIf(lacks("duplicity"))("duplicity restores a full and an incremental backup on another machine", async () => {
  const { s3Url, credentials, expectExactCounters } = await gatewayForClient(["files"]);
  const options = ["--s3-endpoint-url", s3Url, "--s3-region-name", "us-east-1", "--no-encryption"];
  const newMachine = () => programAt([findProgram("duplicity")!, ...options], awsVariables(credentials));
  const [first, second, target] = [await newMachine(), await newMachine(), "boto3+s3://files/laptop"];

  const folder = await writeTree(join(first.home, "up"), awkwardFiles());
  await first("full", "up", target);
  await writeTree(folder, { added: randomBytes(MiB) });
  await rm(join(folder, "007"));
  await first("incremental", "up", target);
  // Each backup has a manifest, signatures and a volume.
  expect(await expectExactCounters("files")).toBe(6);

  await second("restore", target, "down");
  expect(await digestsOf(join(second.home, "down"))).toEqual(await digestsOf(folder));
});

/** Returns its URL. It is killed when the test ends. */
async function startRegistry(s3: object): Promise<string> {
  const file = join(await temporaryFolder(), "config.yml");
  await writeFile(file, JSON.stringify({ version: "0.1", http: { addr: "127.0.0.1:0" }, storage: { s3 } }));
  const env = { AWS_EC2_METADATA_DISABLED: "true" };
  const child = spawn(findProgram("docker-registry")!, ["serve", file], { env, stdio: ["ignore", "ignore", "pipe"] });
  const exited = once(child, "close");
  onTestFinished(async () => {
    child.kill("SIGKILL");
    await exited;
  });
  let log = "";
  for await (const line of createInterface(child.stderr)) {
    log += `${line}\n`;
    const [, address] = /listening on ([\d.:]+)/.exec(line) ?? [];
    if (!address) continue;
    child.stderr.resume();
    return `http://${address}`;
  }
  throw new Error(log);
}

test.skipIf(lacks("docker-registry"))("the Docker registry takes an image, and hands it back", async () => {
  const { s3Url, credentials, expectExactCounters } = await gatewayForClient(["files"]);
  const registry = await startRegistry({
    regionendpoint: s3Url,
    region: "us-east-1",
    bucket: "files",
    accesskey: credentials.accessKeyId,
    secretkey: credentials.secretAccessKey,
  });
  const repository = `${registry}/v2/team/app`;
  const digestOf = (bytes: Uint8Array) => `sha256:${createHash("sha256").update(bytes).digest("hex")}`;
  async function send(method: string, url: string, status: number, init: RequestInit = {}) {
    const reply = await fetch(url, { method, redirect: "manual", ...init });
    const body = Buffer.from(await reply.arrayBuffer());
    expect(reply.status, `${method} ${url}: ${body.subarray(0, 500)}`).toBe(status);
    return { body, location: reply.headers.get("location")! };
  }
  /** Each chunk makes the registry find its multipart upload again, and go on with it. */
  async function push(mediaType: string, ...chunks: Buffer[]) {
    let { location } = await send("POST", `${repository}/blobs/uploads/`, 202);
    for (const body of chunks) ({ location } = await send("PATCH", location, 202, { body }));
    const blob = Buffer.concat(chunks);
    await send("PUT", `${location}&digest=${digestOf(blob)}`, 201);
    return { mediaType, size: blob.length, digest: digestOf(blob) };
  }

  const mediaType = "application/vnd.oci.image.manifest.v1+json";
  const config = await push("application/vnd.oci.image.config.v1+json", Buffer.from('{"os":"linux"}'));
  const layer = await push("application/vnd.oci.image.layer.v1.tar", randomBytes(11 * MiB), randomBytes(100 * KiB));
  const manifest = JSON.stringify({ schemaVersion: 2, mediaType, config, layers: [layer] });
  await send("PUT", `${repository}/manifests/v1`, 201, { body: manifest, headers: { "content-type": mediaType } });

  const json = async (url: string) =>
    JSON.parse(`${(await send("GET", url, 200, { headers: { accept: mediaType } })).body}`);
  expect(await json(`${registry}/v2/_catalog`)).toEqual({ repositories: ["team/app"] });
  expect(await json(`${repository}/tags/list`)).toEqual({ name: "team/app", tags: ["v1"] });
  expect(await json(`${repository}/manifests/v1`)).toEqual(JSON.parse(manifest));
  for (const { digest } of [config, layer]) {
    const { location } = await send("GET", `${repository}/blobs/${digest}`, 307);
    expect(new URL(location).origin).toBe(s3Url);
    expect(digestOf((await send("GET", location, 200)).body)).toBe(digest);
  }
  // Three blobs and a link to each, and two links for the tag.
  expect(await expectExactCounters("files")).toBe(8);
});

test.skipIf(lacks("pgbackrest", "initdb", "openssl"))("pgBackRest brings back a lost database, over TLS", async () => {
  // This version looks only at the DNS names of a certificate.
  const certificate = await newCertificate("IP:127.0.0.1,DNS:127.0.0.1");
  const { s3Url, credentials, expectExactCounters } = await gatewayForClient(["files"], certificate);
  const { folder, user, write } = await unprivilegedFolder();
  const cluster = await startPostgres();
  onTestFinished(async () => {
    await cluster.stop();
    await rm(folder, { recursive: true });
  });
  await write("cert.pem", await readFile(certificate.tlsCert));
  const settings = [
    "[global]",
    "repo1-type=s3",
    "repo1-s3-endpoint=127.0.0.1",
    `repo1-storage-port=${new URL(s3Url).port}`,
    `repo1-storage-ca-file=${folder}/cert.pem`,
    "repo1-s3-uri-style=path",
    "repo1-s3-region=us-east-1",
    "repo1-s3-bucket=files",
    `repo1-s3-key=${credentials.accessKeyId}`,
    `repo1-s3-key-secret=${credentials.secretAccessKey}`,
    "repo1-path=/pgbackrest",
    "repo1-bundle=y",
    "compress-type=lz4",
    "log-level-file=off",
    `lock-path=${folder}`,
    `spool-path=${folder}`,
    "[main]",
    `pg1-path=${cluster.folder}`,
    `pg1-socket-path=${cluster.folder}`,
    `pg1-port=${cluster.port}`,
    "pg1-user=plimsoll",
  ];
  await write("pgbackrest.conf", settings.join("\n"));
  const [program, options] = [findProgram("pgbackrest")!, [`--config=${folder}/pgbackrest.conf`, "--stanza=main"]];
  const pgbackrest = (...args: string[]) =>
    promisify(execFile)(program, [...options, ...args], { ...user, cwd: folder, env: {} }).catch((error) => {
      throw new Error(`${error.message}${error.stdout}`);
    });

  const archiveCommand = [program, ...options, "archive-push %p"].join(" ");
  await cluster.write(
    "postgresql.auto.conf",
    `fsync = off\narchive_mode = on\narchive_command = '${archiveCommand}'\n`,
  );
  await cluster.crash();
  await cluster.start();
  await pgbackrest("stanza-create");
  await runSql(cluster.url, "create table notes as select 'in the backup' as note");
  // This server keeps its socket in its data folder.
  await pgbackrest("backup", "--start-fast", `--exclude=.s.PGSQL.${cluster.port}.lock`);
  await runSql(cluster.url, "insert into notes values ('in the log')");
  await pgbackrest("check");

  await cluster.crash();
  for (const name of await readdir(cluster.folder)) await rm(join(cluster.folder, name), { recursive: true });
  await pgbackrest("restore", "--archive-mode=off");
  await cluster.start();
  await expect
    .poll(() => runSql(cluster.url, "select note, pg_is_in_recovery() as recovering from notes"), { timeout: 60_000 })
    .toEqual(["in the backup", "in the log"].map((note) => ({ note, recovering: false })));
  expect(await expectExactCounters("files")).toBeGreaterThan(0);
});
