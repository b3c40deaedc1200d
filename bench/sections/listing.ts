import { figure, median, printTable } from "../compare.ts";
import { fill } from "../fill.ts";
import { latenciesMs } from "../latency.ts";
import { ask, bodyOf, sign } from "../load.ts";
import { scaled } from "../scale.ts";
import { startPlimsoll } from "../targets.ts";

const PAGE = 1000;
const TIMED_REQUESTS = 60;
const V2 = { "list-type": "2" };
const VERSIONS = { versions: "" };

/** Each listing, with how many entries it must return. */
const LISTINGS: [string, Record<string, string>, number][] = [
  ["The keys of one folder", { ...V2, prefix: "keys/", delimiter: "/" }, PAGE],
  ["The folders above those keys", { ...V2, delimiter: "/" }, 3],
  ["Keys, past the delete markers", { ...V2, prefix: "markers/" }, 1],
  ["Delete markers", { ...VERSIONS, prefix: "markers/" }, PAGE],
  ["The versions of one key", { ...VERSIONS, prefix: "versions/" }, PAGE],
  ["Keys, past those versions", { ...V2, prefix: "versions/" }, 1],
  ["Versions, past those of that key", { ...VERSIONS, "key-marker": "versions/key" }, 0],
  ["The folders above versions and markers", { ...VERSIONS, delimiter: "/" }, 3],
];

async function filled(keys: number, versions: number) {
  const gateway = await startPlimsoll("Plimsoll");
  const enabled = bodyOf(Buffer.from("<VersioningConfiguration><Status>Enabled</Status></VersioningConfiguration>"));
  await ask(gateway, { method: "PUT", query: { versioning: "" }, body: enabled });
  for (const key of ["keys/", "markers/z", "versions/key", "versions/key"])
    await ask(gateway, { method: "PUT", key, body: bodyOf(Buffer.alloc(0)) });
  await ask(gateway, { method: "DELETE", key: "markers/" });
  fill(gateway.dataDir, (filler) => {
    const key = "key || printf('%08d', n)";
    filler.copy("objects", "key = 'keys/'", keys, { key });
    filler.copy("history", "key = 'markers/'", keys, { key });
    filler.copy("history", "key = 'versions/key'", versions, { position: "position - n" });
    filler.db.exec(`update objects set position = position - ${versions} where key = 'versions/key'`);
    filler.recount();
  });
  return gateway;
}

/** A page should cost what it returns, whatever else the bucket holds. */
export async function listing(): Promise<void> {
  const [keys, versions] = [PAGE + scaled(999_000), PAGE + scaled(99_000)];
  const gateways = [await filled(PAGE, PAGE), await filled(keys, versions)];
  const rows: string[][] = [];
  for (const [name, query, entries] of LISTINGS) {
    const timesMs: number[] = [];
    for (const gateway of gateways) {
      const found = (await ask(gateway, { method: "GET", query })).split(/<Key>|<CommonPrefixes>/).length - 1;
      if (found !== entries) throw new Error(`"${name}" listed ${found} entries, not ${entries}.`);
      const request = sign(gateway, { method: "GET", query });
      timesMs.push(median(await latenciesMs(gateway.port, request, (sent) => sent === TIMED_REQUESTS)));
    }
    const [small = 0, large = 0] = timesMs;
    rows.push([name, figure(small), figure(large), (large / small).toFixed(2)]);
  }
  printTable(
    ["One page, ms", "1,000 of each", `${figure(keys)} keys and markers, ${figure(versions)} versions`, "Ratio"],
    rows,
  );
}
