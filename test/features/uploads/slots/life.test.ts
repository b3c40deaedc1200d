import { expect, test } from "vitest";
import { DAY_MS, HOUR_MS, MINUTE_MS, rfc3339 } from "../../../../src/base/time.ts";
import { collect, GiB, KiB, startGateway } from "../../../support/gateway.ts";
import { tally } from "../../../support/replicas.ts";
import { outcomeOf } from "../../../support/shop.ts";
import { describeEachSetUp, openSlotShop, send } from "./support.ts";

/** Too large for the database to hold. */
const LARGE = 300 * KiB;

describeEachSetUp("a slot", (dialect, kind) => {
  const open = () => openSlotShop(dialect, kind);

  test("is charged at once, and becomes an ordinary object", async () => {
    const { issue, finish, admin, s3, stats, read, clock, given, s3Url, expectNothingLeftOver } = await open();
    let usedBytes = 0;
    for (const sizeBytes of [0, 10, LARGE]) {
      const Key = `a b/é+${sizeBytes}`;
      const slot = await issue(Key, sizeBytes, { contentType: "image/png" });
      expect(slot).toMatchObject({ state: "pending", method: "PUT", expiresAt: rfc3339(clock.nowMs() + HOUR_MS) });
      expect(new URL(slot.url).origin).toBe(given.storeEndpoint ?? s3Url);
      expect(await admin.slots.complete(slot.id)).toMatchObject({ state: "pending" });
      expect(await stats()).toMatchObject({ usedBytes, reservedBytes: sizeBytes, reservedObjects: 1 });
      expect(await outcomeOf(read(Key))).toBe("NoSuchKey");

      expect(await finish(slot)).toMatchObject({ state: "ready", reason: null });
      expect(await admin.slots.cancel(slot.id)).toMatchObject({ state: "ready" });
      usedBytes += sizeBytes;
      expect(await stats()).toMatchObject({ usedBytes, reservedBytes: 0, reservedObjects: 0 });
      expect(await read(Key)).toBe("a".repeat(sizeBytes));
      const { ETag } = await s3.putObject({ Bucket: "two", Key, Body: "a".repeat(sizeBytes) });
      expect(await s3.headObject({ Bucket: "one", Key })).toMatchObject({ ContentType: "image/png", ETag });
    }
    expect(await collect(admin.usage({ bucket: "one" }))).toMatchObject([
      { bytesIn: usedBytes, uploadsByKind: { image: 3 } },
    ]);
    await expectNothingLeftOver();
  });

  test("is one of exactly 10, when 64 race for room for 10", async () => {
    const { issue, limit, put, stats } = await open();
    await limit({ maxBytes: 10 * KiB });
    const attempts = Array.from({ length: 64 }, (_, index) => issue(`k${index}`, KiB));
    expect(await tally(attempts)).toEqual({ ok: 10, QuotaExceeded: 54 });
    expect(await stats()).toMatchObject({ reservedBytes: 10 * KiB, availableBytes: 0 });
    expect(await outcomeOf(put("more", 1))).toBe("QuotaExceeded");
  });

  test("shares one credit with the other slots and multipart uploads to its key", async () => {
    const { issue, finish, limit, put, stats, beginUpload, pass, read } = await open();
    await put("k", 100);
    await limit({ maxBytes: 100 });
    const holder = await issue("k", 100);
    const upload = await beginUpload("k");
    expect(await stats()).toMatchObject({ reservedBytes: 100, reservedObjects: 0, creditBytes: 100 });
    expect(await tally([issue("k", 100), upload.part(1, 100)])).toEqual({ QuotaExceeded: 2 });
    expect(await finish(holder, "b")).toMatchObject({ state: "ready" });
    expect(await read("k")).toBe("b".repeat(100));

    await upload.part(1, 100);
    expect(await outcomeOf(issue("k", 100))).toBe("QuotaExceeded");
    await pass(5 * MINUTE_MS);
    await issue("k", 100);
    expect(await outcomeOf(upload.complete(1))).toBe("NoSuchUpload");
    expect(await stats()).toMatchObject({ usedBytes: 100, partBytes: 0, reservedBytes: 100, creditBytes: 100 });
  });

  test("is rejected for each cause with its reason, and frees its bytes", async () => {
    const { issue, finish, fateOf, put, remove, limit, admin, server, id, stats, pass, s3, ...shop } = await open();
    const wrong = await issue("wrong", LARGE);
    // A store that checked the signed length would never hold this.
    if (kind === "S3") await server.store.put(`${id}/${wrong.id}`, Buffer.alloc(5), 5);
    else expect(await send(wrong, "a", 5)).toBe(400);
    await admin.slots.complete(wrong.id);

    const overtaken = await issue("k", LARGE);
    await put("k", 100);
    await finish(overtaken);
    expect(await s3.headObject({ Bucket: "one", Key: "k" })).toMatchObject({ ContentLength: 100 });

    await limit({ maxBytes: 100 });
    const uncredited = await issue("k", 100);
    await remove("k");
    await limit({ maxBytes: 99 });
    await finish(uncredited);

    const homeless = await admin.slots.create("two", { key: "k", declaredBytes: LARGE });
    await s3.deleteBucket({ Bucket: "two" });
    await admin.buckets.create("acme", "two");
    await finish(homeless);

    const grant = await admin.grants.create("one", {});
    const reply = await fetch(`${shop.s3Url}/_plimsoll/grant/slots`, {
      method: "POST",
      headers: { authorization: `Bearer ${grant.token}`, "content-type": "application/json" },
      body: JSON.stringify({ filename: "f", declaredBytes: 5 }),
    });
    const disowned: any = await reply.json();
    await admin.grants.revoke(grant.id);
    await finish(disowned);

    const unused = await issue("unused", 7, { expiresInSeconds: 60 });
    await pass(MINUTE_MS - 1);
    expect(await admin.stats.tenant("acme")).toMatchObject({ usedBytes: 0, reservedBytes: 7 });
    await pass(1);
    expect(await stats()).toMatchObject({ usedBytes: 0, reservedBytes: 0 });
    await shop.expectNothingLeftOver();
    expect(await Promise.all([wrong, overtaken, uncredited, homeless, disowned, unused].map(fateOf))).toEqual([
      "wrong-size",
      "superseded",
      "quota-exceeded",
      "bucket-deleted",
      "grant-revoked",
      "expired",
    ]);
  });

  test("that is cancelled is freed at once, and is garbage for as long as its URL works", async () => {
    const { issue, admin, stats, pass, fateOf, expectNothingLeftOver } = await open();
    await admin.bucketQuota.update("one", { maxBytes: LARGE });
    const slot = await issue("k", LARGE);
    expect(await admin.slots.cancel(slot.id)).toMatchObject({ state: "rejected", reason: "cancelled" });
    expect(await send(slot)).toBe(kind === "S3" ? 200 : 409);
    await admin.slots.complete(slot.id);
    expect(await issue("k", LARGE)).toMatchObject({ state: "pending" });
    await pass(HOUR_MS - 1);
    expect(await stats()).toMatchObject({ usedBytes: 0, garbageBytes: kind === "S3" ? LARGE : 0 });
    await pass(1);
    expect(await stats()).toMatchObject({ usedBytes: 0, reservedBytes: 0 });
    await expectNothingLeftOver();
    expect(await fateOf(slot)).toBe("cancelled");
  });

  test.runIf(kind === "S3")(
    "can be cancelled only as often as the backlog, or the limit, bounds what may land",
    async () => {
      const { issue, admin, pass } = await open();
      async function cancelMany() {
        const outcomes: string[] = [];
        for (let round = 0; round < 6; round++) {
          outcomes.push(await outcomeOf(issue("k", GiB).then(({ id }) => admin.slots.cancel(id))));
          await pass(0);
        }
        return outcomes;
      }
      await admin.bucketQuota.update("one", { maxBytes: GiB });
      expect(await cancelMany()).toEqual(["ok", "ok", "ok", "ok", "SlowDown", "SlowDown"]);

      await pass(HOUR_MS);
      await admin.bucketQuota.update("one", { maxBytes: 100 * GiB });
      expect(await cancelMany()).toEqual(Array(6).fill("ok"));
    },
  );

  test("wins over an older one for its key, whichever settles first", async () => {
    const { issue, finish, fateOf, read, stats, expectNothingLeftOver } = await open();
    const [older, newer] = [await issue("in order", 1), await issue("in order", 2)];
    await finish(older, "o");
    await finish(newer, "n");
    const [loser, winner] = [await issue("reversed", 1), await issue("reversed", 2)];
    await finish(winner, "n");
    await finish(loser, "o");

    expect(await Promise.all([older, newer, loser, winner].map(fateOf))).toEqual([
      "ready",
      "ready",
      "superseded",
      "ready",
    ]);
    expect([await read("in order"), await read("reversed")]).toEqual(["nn", "nn"]);
    expect(await stats()).toMatchObject({ usedBytes: 4, usedObjects: 2 });
    await expectNothingLeftOver();
  });

  test("makes one object, however many uploads and completions race", async () => {
    const { issue, finish, s3, versioning, read, expectNothingLeftOver } = await open();
    await versioning("Enabled");
    const slot = await issue("k", LARGE);
    const answers = await Promise.all([..."abcdefgh"].map((fill) => finish(slot, fill)));

    expect(new Set(answers.map(({ state }) => state))).toEqual(new Set(["ready"]));
    expect((await s3.listObjectVersions({ Bucket: "one" })).Versions).toMatchObject([{ Size: LARGE }]);
    expect(new Set(await read("k")).size).toBe(1);
    await expectNothingLeftOver();
  });

  test("survives a restart", async () => {
    const { issue, stop, given, clock, s3Url } = await open();
    const slot = await issue("k", LARGE);
    await stop();
    const next = await startGateway(given, clock);
    await next.pass(10 * MINUTE_MS);
    expect(await next.admin.stats.bucket("one")).toMatchObject({ reservedBytes: LARGE });
    expect(await send({ ...slot, url: slot.url.replace(`${s3Url}/`, `${next.s3Url}/`) })).toBe(200);
    expect(await next.admin.slots.complete(slot.id)).toMatchObject({ state: "ready" });
  });

  test("is issued once for an Idempotency-Key, whose replays get the first answer", async () => {
    const { admin, finish, stats, pass } = await open();
    const ask = (declaredBytes = 5) =>
      admin.slots.create("one", { key: "k", declaredBytes }, { idempotencyKey: "once" });
    const [first, ...others] = await Promise.all([ask(), ask(), ask()]);
    expect(others).toEqual([first, first]);
    await finish(first);
    await pass(2 * HOUR_MS);

    expect(await ask()).toEqual(first);
    await expect(ask(6)).rejects.toMatchObject({ status: 409 });
    expect(await stats()).toMatchObject({ usedBytes: 5, reservedBytes: 0 });
    expect(await admin.tenants.budget("acme")).toMatchObject({ used: 1 });
  });

  test("is forgotten 35 days after it was issued, and a grant 35 days after it expired", async () => {
    const { admin, issue, finish, fateOf, pass, read } = await open();
    const slots = [await issue("ready", 1), await issue("unused", 1)];
    const grant = await admin.grants.create("one", {});
    await finish(slots[0]!);
    await pass(35 * DAY_MS);
    expect(await Promise.all(slots.map(fateOf))).toEqual(["ready", "expired"]);
    await pass(7 * DAY_MS);
    expect(await tally([...slots.map(fateOf), admin.grants.get(grant.id)])).toEqual({ NoSuchSlot: 2, ok: 1 });
    await pass(DAY_MS);
    expect(await outcomeOf(admin.grants.get(grant.id))).toBe("NoSuchGrant");
    expect(await read("ready")).toBe("a");
  });

  test("meets maxBytesByKind, as every other way of uploading does", async () => {
    const { s3, issue, limit, put, stats } = await open();
    const Bucket = "one";
    const copy = (Key: string, more: object) => s3.copyObject({ Bucket, Key, CopySource: `two/${Key}`, ...more });
    const source = (Key: string, size: number, ContentType: string) => put(Key, size, { Bucket: "two", ContentType });
    const ways: Record<string, (key: string, size: number, type: string) => Promise<unknown>> = {
      put: (key, size, ContentType) => put(key, size, { ContentType }),
      slot: (key, size, contentType) => issue(key, size, { contentType }),
      copy: (key, size, type) => source(key, size, type).then(() => copy(key, {})),
      retypingCopy: (key, size, ContentType) =>
        source(key, size, "text/plain").then(() => copy(key, { ContentType, MetadataDirective: "REPLACE" })),
      async multipart(Key, size, ContentType) {
        const { UploadId } = await s3.createMultipartUpload({ Bucket, Key, ContentType });
        const { ETag } = await s3.uploadPart({ Bucket, Key, UploadId, PartNumber: 1, Body: Buffer.alloc(size) });
        const MultipartUpload = { Parts: [{ PartNumber: 1, ETag }] };
        await s3.completeMultipartUpload({ Bucket, Key, UploadId, MultipartUpload });
      },
    };
    await limit({ maxBytesByKind: { image: 10, video: LARGE } });

    for (const [name, upload] of Object.entries(ways)) {
      await expect(upload(`${name}1`, 11, "IMAGE/png; q=1"), name).rejects.toThrow("the size limit for one image");
      await expect(upload(`${name}2`, LARGE + 1, "video/mp4"), name).rejects.toThrow("the size limit for one video");
      await upload(`${name}3`, LARGE, "video/mp4");
      await upload(`${name}4`, 11, "audio/ogg");
    }
    expect(await stats()).toMatchObject({ usedObjects: 8, reservedObjects: 2 });
  });
});
