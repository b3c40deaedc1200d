// A data folder from each released schema, which every later build must open whole.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { Clock } from "../../../src/base/clock.ts";
import { DAY_MS } from "../../../src/base/time.ts";
import { PlimsollClient } from "../../../src/client/index.ts";
import { bytesAt } from "../../features/recovery/support.ts";
import { expectCountersToMatchRows } from "../../support/books.ts";
import { temporaryFolder } from "../../support/deployment.ts";
import { collect, MiB, s3Client, startGateway } from "../../support/gateway.ts";
import { ADMIN_TOKEN, SETTINGS, surveyAdmin, surveyS3 } from "./survey.ts";

const FOLDER = fileURLToPath(new URL("fixtures/", import.meta.url));
const FIXTURES = readdirSync(FOLDER).flatMap((name) => /^(.+)\.json$/.exec(name)?.[1] ?? []);

test.for(FIXTURES)("%s tells all that it told, and carries on", async (name) => {
  const { nowMs, credentials, handles, ...told } = JSON.parse(readFileSync(`${FOLDER}${name}.json`, "utf8"));
  const dataDir = await temporaryFolder();
  execFileSync("tar", ["-xzf", `${FOLDER}${name}.tar.gz`, "-C", dataDir]);

  const { adminUrl, s3Url, server, pass } = await startGateway({ ...SETTINGS, dataDir }, new Clock().pin(nowMs));

  const admin = new PlimsollClient({ url: adminUrl, token: ADMIN_TOKEN });
  const s3 = s3Client(s3Url, credentials);
  // A listing is a metered read, which could otherwise reach the usage rows before they are compared.
  const paths = Object.keys(told.admin).sort((a, b) => Number(a.endsWith("/objects")) - Number(b.endsWith("/objects")));
  expect(await surveyAdmin(adminUrl, paths)).toMatchObject(told.admin);
  expect(await surveyS3(s3)).toMatchObject(told.s3);

  const [{ Key, UploadId, Parts }] = told.s3.files.uploads;
  await s3.completeMultipartUpload({
    Bucket: "files",
    Key,
    UploadId,
    MultipartUpload: { Parts: Parts.map(({ PartNumber, ETag }) => ({ PartNumber, ETag })) },
  });
  expect(await bytesAt(s3, "files", Key)).toHaveLength(Parts[0].Size);
  await fetch(s3Url + handles.slotPath, { method: "PUT", body: "pending" });
  expect(String(await bytesAt(s3, "files", "in/pending"))).toBe("pending");
  const grant = await fetch(`${s3Url}/_plimsoll/grant`, { headers: { authorization: `Bearer ${handles.grantToken}` } });
  expect(await grant.json()).toMatchObject({ prefix: "drop/" });
  expect(await new PlimsollClient({ url: adminUrl, token: handles.token }).tenants.get("acme")).toMatchObject({
    plan: "team",
  });
  await expect(s3.putObject({ Bucket: "files", Key: "over", Body: Buffer.alloc(MiB) })).rejects.toThrow(
    "the storage limit is 6 MiB",
  );

  await pass(DAY_MS);
  await expectCountersToMatchRows(server.db.reader);
  expect(await admin.reconciliations.run()).toMatchObject({ clean: true });
  expect(await admin.reconciliations.verifyUsage({ start: "2027-01-29" })).toMatchObject({ mismatchCount: 0 });
  const finalOf = (rows) => rows.filter((row) => row.final);
  const [before, after] = [finalOf(told.admin["/usage"].items), finalOf(await collect(admin.usage()))];
  expect(after.slice(0, before.length)).toMatchObject(before);
  expect(after.length).toBeGreaterThan(before.length);
});
