// What every BlobStore must do.
import { randomBytes } from "node:crypto";
import { buffer, text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { PlimsollError } from "../../../src/base/errors.ts";
import { isOwnKey } from "../../../src/content/stores/own-keys.ts";
import type { BlobStore } from "../../../src/content/stores/store.ts";
import { blobsIn } from "../../support/books.ts";
import { collect, KiB, MiB } from "../../support/gateway.ts";

const MISSING = { code: "BlobMissing" };

async function* inBlocks(bytes: Buffer, failure?: Error) {
  for (let start = 0; start < bytes.length; start += 300 * KiB) yield bytes.subarray(start, start + 300 * KiB);
  if (failure) throw failure;
}

const putText = (store: BlobStore, key: string, body = key) =>
  store.put(key, Buffer.from(body), Buffer.byteLength(body));

export function testStoreContract(newStore: () => Promise<BlobStore>): void {
  for (const [title, check] of storeContract()) test(title, async () => check(await newStore()));
}

/** Each check takes an empty store. `manyKeys` is more than a page of its listings. */
export function storeContract({ manyKeys = 1024, manyBytes = 16 * MiB } = {}) {
  const checks: [title: string, check: (store: BlobStore) => Promise<void>][] = [];
  const must = (...check: (typeof checks)[number]) => checks.push(check);

  for (const sizeBytes of [0, 1, 2 * MiB + 1])
    must(`${sizeBytes} bytes come back as they were put, whole or streamed`, async (store) => {
      const bytes = randomBytes(sizeBytes);
      await store.put("t/whole", bytes, sizeBytes);
      await store.put("t/streamed", inBlocks(bytes), sizeBytes);
      await store.copy("t/whole", "u/copied");

      for (const key of ["t/whole", "t/streamed", "u/copied"])
        expect(bytes.equals(await buffer(await store.get(key))), key).toBe(true);
      expect(
        (await collect(store.list()))
          .flat()
          .filter(({ key }) => !isOwnKey(key))
          .map((blob) => blob.sizeBytes),
      ).toEqual(Array(3).fill(sizeBytes));
    });

  for (const blockBytes of [KiB, 512 * KiB])
    must(`the memory of a block of ${blockBytes} bytes can be used for the next`, async (store) => {
      const bytes = randomBytes(manyBytes);
      async function* inOneBlock() {
        const block = Buffer.alloc(blockBytes);
        for (let start = 0; start < bytes.length; start += blockBytes)
          yield block.fill(bytes.subarray(start, start + blockBytes));
      }

      await store.put("t/lent", inOneBlock(), bytes.length);

      expect(bytes.equals(await buffer(await store.get("t/lent")))).toBe(true);
    });

  must("a source that fails gives its own error, and a delete clears what is left", async (store) => {
    const failure = new PlimsollError("BadDigest");

    await expect(store.put("t/cut", inBlocks(randomBytes(MiB), failure), 2 * MiB)).rejects.toBe(failure);

    expect(await store.delete(["t/cut"])).toEqual(new Map());
    expect(await blobsIn(store)).toEqual([]);
  });

  must("a range is exactly its bytes", async (store) => {
    await putText(store, "t/digits", "0123456789");
    const read = async (startByte: number, sizeBytes: number) =>
      text(await store.get("t/digits", { startByte, sizeBytes }));

    expect(await Promise.all([read(0, 10), read(0, 1), read(3, 4), read(9, 1)])).toEqual([
      "0123456789",
      "0",
      "3456",
      "9",
    ]);
  });

  for (const sizeBytes of [10, Math.min(manyBytes, 4 * MiB)])
    must(`a read of ${sizeBytes} bytes may be left after its first block`, async (store) => {
      await store.put("t/blob", Buffer.alloc(sizeBytes), sizeBytes);

      for await (const _ of await store.get("t/blob")) break;

      expect((await buffer(await store.get("t/blob"))).length).toBe(sizeBytes);
    });

  must("a blob that is not there is missing to a read and to a copy", async (store) => {
    await expect(store.get("t/none")).rejects.toMatchObject(MISSING);
    await expect(store.get("t/none", { startByte: 1, sizeBytes: 1 })).rejects.toMatchObject(MISSING);
    await expect(store.copy("t/none", "t/copy")).rejects.toMatchObject(MISSING);
    expect(await blobsIn(store)).toEqual([]);
  });

  must("a delete removes its keys, missing ones too, and spares their copies", async (store) => {
    await Promise.all([putText(store, "t/a"), putText(store, "u/b")]);
    await store.copy("t/a", "t/copy");

    expect(await store.delete(["t/a", "u/b", "t/none", "nobody/none"])).toEqual(new Map());

    expect(await blobsIn(store)).toEqual(["t/copy"]);
    expect(await text(await store.get("t/copy"))).toBe("t/a");
  });

  must("a listing goes past one page, and full batches delete it all", async (store) => {
    const keys = Array.from({ length: manyKeys }, (_, index) => `t${index % 3}/${index}`);
    for (let done = 0; done < keys.length; done += 32)
      await Promise.all(keys.slice(done, done + 32).map((key) => putText(store, key)));

    expect((await collect(store.list())).length).toBeGreaterThan(1);
    expect(await blobsIn(store)).toEqual(keys.toSorted());

    while (keys.length > 0) expect(await store.delete(keys.splice(0, store.deleteBatch))).toEqual(new Map());
    expect(await blobsIn(store)).toEqual([]);
  });

  must("a stranger's awkward keys are listed as they are", async (store) => {
    const keys = ["t/a b", "t/a+b", "t/100%", "t/<é&>"];
    for (const key of keys) await putText(store, key);
    expect(await blobsIn(store)).toEqual(keys.toSorted());
  });

  must("putIfAbsent keeps the first value", async (store) => {
    await store.putIfAbsent("once", Buffer.from("first"));
    await store.putIfAbsent("once", Buffer.from("second"));

    expect(await text(await store.get("once"))).toBe("first");
    expect(await blobsIn(store)).toEqual(["once"]);
  });

  must("a remote store presigns reads, and writes of one length", async (store) => {
    expect("presign" in store).toBe(store.folder === undefined);
    if (!store.presign) return;
    const write = await store.presign("t/a", {
      method: "PUT",
      expiresInSeconds: 600,
      headers: { "content-length": "5" },
    });
    const read = await store.presign("t/a", { method: "GET", expiresInSeconds: 600 });

    expect((await fetch(write, { method: "PUT", body: "too long" })).status).toBe(403);
    expect((await fetch(write, { method: "PUT", body: "hello" })).status).toBe(200);
    expect(await (await fetch(read)).text()).toBe("hello");
  });
  return checks;
}
