import { mkdir, readdir, readlink, rename, rmdir } from "node:fs/promises";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { blobsIn } from "../../support/books.ts";
import { temporaryFolder } from "../../support/deployment.ts";
import { storeOf } from "./backing.ts";
import { testStoreContract } from "./contract.ts";

const newStore = async () => storeOf({ store: join(await temporaryFolder(), "not", "yet") });
const BYTE = Buffer.from("x");

testStoreContract(newStore);

test("while its disk is unmounted nothing is written, missing or deleted", async () => {
  const store = await newStore();
  await store.put("t/kept", BYTE, 1);
  await rename(store.location, `${store.location}.away`);
  await mkdir(store.location);

  const attempts = [
    () => store.put("t/new", BYTE, 1),
    () => store.put("t/again", BYTE, 1),
    () => store.put("u/new", BYTE, 1),
    () => store.get("t/kept"),
    () => store.copy("t/kept", "t/copy"),
    () => store.delete(["t/kept"]),
    () => blobsIn(store),
  ];
  for (const attempt of attempts) await expect(attempt()).rejects.toMatchObject({ code: "StoreUnavailable" });
  expect(await readdir(store.location)).toEqual([]);

  await rmdir(store.location);
  await rename(`${store.location}.away`, store.location);
  await store.copy("t/kept", "t/copy");
  expect(await text(await store.get("t/copy"))).toBe("x");
});

test.runIf(process.platform === "linux")(
  "short reads that begin together share one file, which the last closes",
  async () => {
    const store = await newStore();
    await store.put("t/pack", Buffer.from("0123456789"), 10);
    async function openCount() {
      const paths = (await readdir("/proc/self/fd")).map((fd) => readlink(`/proc/self/fd/${fd}`).catch(() => ""));
      return (await Promise.all(paths)).filter((path) => path.endsWith("/yet/t/pack")).length;
    }
    const reads = await Promise.all([0, 4, 8].map((startByte) => store.get("t/pack", { startByte, sizeBytes: 2 })));
    expect(await openCount()).toBe(1);

    const texts = [];
    for (const read of reads) texts.push(await text(read));
    expect(texts).toEqual(["01", "45", "89"]);
    await expect.poll(openCount).toBe(0);
  },
);

test("a key that cannot be deleted is reported, and its neighbours go", async () => {
  const store = await newStore();
  await store.put("t/file", BYTE, 1);
  await mkdir(join(store.location, "t/folder"));

  expect([...(await store.delete(["t/folder", "t/file"])).keys()]).toEqual(["t/folder"]);
  expect(await blobsIn(store)).toEqual([]);
});
