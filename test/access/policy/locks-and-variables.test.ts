// biome-ignore-all lint/suspicious/noTemplateCurlyInString: they are policy variables
import type { PutObjectRequest } from "@aws-sdk/client-s3";
import { expect, test, vi } from "vitest";
import { DAY_MS, MINUTE_MS } from "../../../src/base/time.ts";
import { Bucket, OBJECT, outcome } from "../../s3/set-up.ts";
import { allow, DENIED, deny, setUpSharing } from "./support.ts";

test("variables give each tenant and each key a folder of its own, and nobody one without signing", async () => {
  const { admin, guest, s3, setPolicy, unsigned } = await setUpSharing();
  await admin.tenants.update("acme", { mayPublish: true });
  await setPolicy(
    allow("*", ["s3:PutObject", "s3:GetObject"], "${aws:PrincipalAccount}/${AWS:username}/*"),
    allow("*", "s3:ListBucket", undefined, {
      StringLike: { "s3:prefix": "${aws:PrincipalAccount}/${aws:username}/*" },
    }),
  );
  const home = `${guest.id}/${guest.credentials.accessKeyId}/`;
  for (const folder of [home, `${guest.id}/other/`, "${aws:PrincipalAccount}/${aws:username}/"]) {
    const wanted = folder === home ? "ok" : DENIED;
    expect(await outcome(guest.s3.putObject({ Bucket, Key: `${folder}a`, Body: "x" })), folder).toBe(wanted);
    expect(await outcome(guest.s3.listObjectsV2({ Bucket, Prefix: folder })), folder).toBe(wanted);
  }
  for (const folder of ["anonymous//", "anonymous/undefined/"]) {
    await s3.putObject({ Bucket, Key: `${folder}a`, Body: "x" });
    expect([await unsigned(`/${folder}a`), await unsigned(`?prefix=${folder}`)]).toEqual([403, 403]);
  }
});

test("conditions bound a lock, whether it is set with the object or afterwards", async () => {
  const { s3, raw, clock, setPolicy, uploadParts } = await setUpSharing();
  await s3.putBucketVersioning({ Bucket, VersioningConfiguration: { Status: "Enabled" } });
  await s3.putObjectLockConfiguration({ Bucket, ObjectLockConfiguration: { ObjectLockEnabled: "Enabled" } });
  const inDays = (days: number) => new Date(Date.now() + days * DAY_MS - 60_000);
  const retaining = (condition: object) => deny("*", "s3:PutObjectRetention", "*", condition);
  await setPolicy(
    retaining({ NumericGreaterThan: { "s3:object-lock-remaining-retention-days": 10 } }),
    retaining({ DateLessThan: { "s3:object-lock-retain-until-date": inDays(2).toISOString() } }),
    retaining({ StringEquals: { "s3:object-lock-mode": "COMPLIANCE" } }),
    deny("*", "s3:PutObject", "*", { Null: { "s3:object-lock-mode": true } }),
    deny("*", "s3:PutObjectLegalHold", "*", { StringEquals: { "s3:object-lock-legal-hold": "OFF" } }),
  );

  for (const [Mode, days, wanted] of [
    ["GOVERNANCE", 10, "ok"],
    ["GOVERNANCE", 11, DENIED],
    ["GOVERNANCE", 1, DENIED],
    ["COMPLIANCE", 10, DENIED],
  ] as const) {
    const RetainUntilDate = inDays(days);
    const lock: Partial<PutObjectRequest> = { ObjectLockMode: Mode, ObjectLockRetainUntilDate: RetainUntilDate };
    const outcomes = [
      await outcome(s3.putObject({ ...OBJECT, ...lock, Body: "x" })),
      await outcome(s3.putObjectRetention({ ...OBJECT, Retention: { Mode, RetainUntilDate } })),
      await outcome(
        uploadParts([Buffer.from("x")], lock).then(({ completion }) => s3.completeMultipartUpload(completion)),
      ),
    ];
    expect(outcomes, `${Mode} ${days}`).toEqual([wanted, wanted, wanted]);
  }
  expect(await outcome(s3.putObject({ ...OBJECT, Body: "not locked" }))).toBe(DENIED);
  const padded = `x-amz-object-lock-mode=COMPLIANCE%20&x-amz-object-lock-retain-until-date=${inDays(5).toISOString()}`;
  expect((await raw.send(`PUT /files/key?${padded}`)).status).toBe(403);
  expect(await outcome(s3.putObjectLegalHold({ ...OBJECT, LegalHold: { Status: "ON" } }))).toBe("ok");
  expect(await outcome(s3.putObjectLegalHold({ ...OBJECT, LegalHold: { Status: "OFF" } }))).toBe(DENIED);

  // The days of an upload's retention count from when it began, though fewer are left by its last part.
  await setPolicy(
    deny("*", "s3:PutObject", "*", { NumericLessThan: { "s3:object-lock-remaining-retention-days": 3 } }),
  );
  const until = new Date(Date.now() + 2 * DAY_MS + 5 * MINUTE_MS);
  const lock = { ObjectLockMode: "GOVERNANCE", ObjectLockRetainUntilDate: until } as const;
  const { upload, completion } = await uploadParts([Buffer.from("x")], lock);
  vi.spyOn(clock, "signingMs").mockImplementation(() => Date.now() + 10 * MINUTE_MS);
  expect([
    await outcome(s3.uploadPart({ ...upload, PartNumber: 2, Body: "y" })),
    await outcome(s3.completeMultipartUpload(completion)),
    await outcome(s3.createMultipartUpload({ ...OBJECT, ...lock })),
  ]).toEqual(["ok", "ok", DENIED]);
});
