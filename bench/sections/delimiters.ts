import { figure, median, printTable } from "../compare.ts";
import { ask, bodyOf, type Call, drive, sign, type Target } from "../load.ts";
import { scaled } from "../scale.ts";
import { startCeph, startPlimsoll } from "../targets.ts";

const KEYS_PER_FOLDER = 4;
const ROUNDS = 3;
const PAGES_PER_ROUND = 48;
const CONNECTIONS = [1, 24];

const LISTINGS: Record<string, Record<string, string>> = {
  Keys: { "list-type": "2" },
  Versions: { versions: "" },
  Uploads: { uploads: "" },
};

/** Each key has an object and an unfinished upload, and the first of each folder an old version too. */
async function fillFolders(target: Target, folders: number): Promise<void> {
  const enabled = bodyOf(Buffer.from("<VersioningConfiguration><Status>Enabled</Status></VersioningConfiguration>"));
  await ask(target, { method: "PUT", query: { versioning: "" }, body: enabled });
  const body = bodyOf(Buffer.from("x"));
  const keys = Array.from(
    { length: folders * KEYS_PER_FOLDER },
    (_, index) => `top/folder-${String(index % folders).padStart(4, "0")}/key-${index}`,
  );
  const calls: Call[] = [
    ...[...keys, ...keys.slice(0, folders)].map((key) => ({ method: "PUT", key, body })),
    ...keys.map((key) => ({ method: "POST", key, query: { uploads: "" } })),
  ];
  await drive(
    target,
    calls.map((call) => sign(target, call)),
    32,
  );
}

/** A server may answer with fewer entries than were asked for, so it is the folders that are counted. */
async function foldersPerSecond(target: Target, query: Record<string, string>, connections: number): Promise<number> {
  const request = sign(target, { method: "GET", query: { ...query, prefix: "top/", delimiter: "/" }, keepsBody: true });
  let listed = 0;
  const pagesPerSecond = await drive(target, Array(PAGES_PER_ROUND).fill(request), connections, ({ status, body }) => {
    listed += body.toString().split("<Prefix>top/folder-").length - 1;
    return status === 200;
  });
  return (pagesPerSecond * listed) / PAGES_PER_ROUND;
}

/** Listings of 1,000 folders with a delimiter, beside Ceph RGW. */
export async function delimiters(): Promise<void> {
  const targets: Target[] = [await startPlimsoll("Plimsoll"), await startCeph()];
  for (const target of targets) {
    console.error(`  filling ${target.name}`);
    await fillFolders(target, scaled(1000));
    await target.settle?.();
  }
  const rows: string[][] = [];
  for (const [name, query] of Object.entries(LISTINGS))
    for (const connections of CONNECTIONS) {
      const rates = targets.map((): number[] => []);
      // The first round warms up.
      for (let round = 0; round <= ROUNDS; round++)
        for (const [index, target] of targets.entries())
          rates[index]?.push(await foldersPerSecond(target, query, connections));
      const [ours = 0, theirs = 0] = rates.map((ofTarget) => median(ofTarget.slice(1)));
      if (ours === 0) throw new Error(`Plimsoll listed no folders of ${name}.`);
      const compared = theirs > 0 ? [figure(theirs), (ours / theirs).toFixed(2)] : ["lists none", ""];
      rows.push([name, String(connections), figure(ours), ...compared]);
    }
  printTable(["Folders listed a second", "Connections", ...targets.map(({ name }) => name), "÷ Ceph RGW"], rows);
}
