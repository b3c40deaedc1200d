import { paginateListObjectsV2 } from "@aws-sdk/client-s3";
import { expect, test } from "vitest";
import { describeEachDatabase } from "../support/deployment.ts";
import { postForm } from "../support/forms.ts";
import { collect } from "../support/gateway.ts";
import { Bucket, outcome, setUp } from "./set-up.ts";

// biome-ignore format: by kind
const KEYS = [
  "a//b", "a/b", "a//../b", "b", "../x", "./x", "x", "/lead", "end/", "\\",
  "+", " ", "a+b c", "%2F", "/", "%2e%2e", "%00", "?#&=;", "!'()*",
  "trailing", "trailing ", "trailing  ", "Trailing", "007", "7", '<a>&amp;"', "cr\r\n\t", "\u008a",
  // Both normal forms, and two characters that UTF-16 puts in the other order.
  "é", "e\u0301", "😀", "\uff5e",
  "k".repeat(1024), "é".repeat(512), "😀".repeat(256),
];
const IN_ORDER = KEYS.toSorted((a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b)));

describeEachDatabase("keys", (dialect) => {
  test("are bytes: they come back as they were sent, and list in the order of UTF-8", async () => {
    const { s3, read } = await setUp(dialect);
    const each = (call: (Key: string) => Promise<unknown>) => Promise.all(KEYS.map(call));
    await each((Key) => s3.putObject({ Bucket, Key, Body: Key }));
    await each((Key) => s3.createMultipartUpload({ Bucket, Key }));
    await s3.createBucket({ Bucket: "copies" });
    await s3.createBucket({ Bucket: "posted" });
    await each((Key) => s3.copyObject({ Bucket: "copies", Key, CopySource: `${Bucket}/${encodeURIComponent(Key)}` }));
    await each((Key) => postForm(s3, { Bucket: "posted", Key }, Key));
    for (const name of [Bucket, "copies", "posted"])
      expect(await each(async (Key) => `${await read({ Bucket: name, Key })}`), name).toEqual(KEYS);

    const keysOf = (entries: { Key?: string }[] = []) => entries.map(({ Key }) => Key);
    const pages = await collect(paginateListObjectsV2({ client: s3, pageSize: 2 }, { Bucket }));
    expect(pages.flatMap(({ Contents }) => keysOf(Contents))).toEqual(IN_ORDER);
    expect(keysOf((await s3.listObjects({ Bucket })).Contents)).toEqual(IN_ORDER);
    expect(keysOf((await s3.listObjectVersions({ Bucket })).Versions)).toEqual(IN_ORDER);
    expect(keysOf((await s3.listMultipartUploads({ Bucket })).Uploads)).toEqual(IN_ORDER);
    const encoded = await s3.listObjectsV2({ Bucket, EncodingType: "url" });
    expect(keysOf(encoded.Contents).map((key) => decodeURIComponent(key!.replaceAll("+", " ")))).toEqual(IN_ORDER);

    const { Deleted } = await s3.deleteObjects({ Bucket, Delete: { Objects: KEYS.map((Key) => ({ Key })) } });
    expect(keysOf(Deleted)).toEqual(KEYS);
    expect((await s3.listObjectsV2({ Bucket })).KeyCount).toBe(0);
    expect(await outcome(s3.putObject({ Bucket, Key: `${"é".repeat(512)}a`, Body: "x" }))).toBe("400 KeyTooLongError");
    expect(await outcome(s3.putObject({ Bucket, Key: "a\0b", Body: "x" }))).toBe("400 InvalidURI");
  });
});
