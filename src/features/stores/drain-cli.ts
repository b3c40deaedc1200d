import { setTimeout as wait } from "node:timers/promises";
import { type Command, Option } from "commander";
import type { Progress } from "../../base/progress.ts";
import { formatSize } from "../../base/sizes.ts";
import { type ConfirmOptions, confirm, yesOption } from "../../cli/confirm.ts";
import { clientOf, type RemoteOptions, remoteCommand } from "../../cli/options.ts";
import { plural, printList, printOne } from "../../cli/output.ts";
import { printable } from "../../cli/printable.ts";
import { withProgress } from "../../cli/progress.ts";
import type { Drain, NewDrain, PlimsollClient } from "../../client/index.ts";

const LOOK_EVERY_MS = 500;
const COLUMNS = [
  "store",
  "bucket",
  "state",
  "movedObjects",
  "totalObjects",
  "movedBytes",
  "totalBytes",
  "unreadableObjects",
  "error",
];

type DrainOptions = RemoteOptions & ConfirmOptions & NewDrain & { adopted?: string; stop?: true; detach?: true };
type Drained = Pick<Drain, "store" | "bucket">;

export function addDrain(store: Command): void {
  remoteCommand(store, "drain [name]", "move everything off a store while it serves; run it again to resume")
    .option("--to <store>", "the store that takes over its classes (default: the only other one)")
    .addOption(
      new Option("--misplaced-only", "keep its classes, and move only the objects of other stores' classes").conflicts(
        "to",
      ),
    )
    .addOption(
      new Option("--adopted <bucket>", "in place of a store: take this bucket's adopted objects in for good").conflicts(
        ["to", "misplacedOnly"],
      ),
    )
    .option("--detach", "return at once; the server carries on either way")
    .addOption(new Option("--stop", "stop it where it is").conflicts(["to", "misplacedOnly", "detach"]))
    .addOption(yesOption())
    .action(async (name: string | undefined, options: DrainOptions) => {
      if (!name === !options.adopted) throw new Error("Name either a store, or with --adopted a bucket.");
      const client = clientOf(options);
      const source = { store: name ?? null, bucket: options.adopted ?? null };
      if (!options.stop) return drain(client, source, options);
      await (name ? client.drains.stop(name) : client.drains.stopAdopted(options.adopted ?? ""));
      await printOne(options.format, { stopped: name ?? options.adopted });
    });

  remoteCommand(store, "moves", "the transitions, packing and compaction under way").action(
    async (options: RemoteOptions) => printOne(options.format, await clientOf(options).stores.moves()),
  );

  remoteCommand(store, "drains", "the drains, and how far each has got").action((options: RemoteOptions) =>
    printList(options.format, clientOf(options).drains.list(), COLUMNS),
  );
}

async function planOf(
  client: PlimsollClient,
  { store, bucket }: Drained,
  { to, misplacedOnly }: NewDrain,
): Promise<string> {
  if (store === null)
    return `This copies the adopted objects of "${bucket}" into the stores of their classes, and then deletes their originals from the source.`;
  const { objects, bytes, classes } = await client.stores.get(store);
  if (misplacedOnly)
    return `This moves the objects in "${store}" whose class is another store's, and deletes them from "${store}".`;
  const amount = objects === null ? "everything" : `${plural(objects, "object")} (${formatSize(bytes ?? 0)})`;
  const handover = classes.length > 0 ? ` ${to ? `"${to}"` : "The other store"} takes over ${classes.join(", ")}.` : "";
  return `This moves ${amount} in "${store}" to the stores of their classes, and deletes them from "${store}".${handover}`;
}

async function drain(client: PlimsollClient, source: Drained, options: DrainOptions): Promise<void> {
  const { to, misplacedOnly } = options;
  console.error(await planOf(client, source, options));
  if (!(await confirm(options, "Drain it?"))) return;
  const started = await (source.store === null
    ? client.drains.startAdopted(source.bucket ?? "")
    : client.drains.start(source.store, { to, misplacedOnly }));
  console.error("The server carries on if this command ends. `plimsoll store drains` shows how far it is.");
  const ended = options.detach ? started : await withProgress((report) => follow(client, started, report));
  await printOne(options.format, ended, COLUMNS);
  if (ended.state !== "stuck") return;
  throw new Error(
    `${plural(ended.unreadableObjects, "object")} could not be read, such as ${printable(ended.unreadableKeys.join(", "))}. Put their bytes back or delete them, and run this again.`,
  );
}

async function follow(
  { drains }: PlimsollClient,
  started: Drain,
  report: (progress: Progress) => void,
): Promise<Drain> {
  for (;;) {
    await wait(LOOK_EVERY_MS);
    let latest: Drain | undefined;
    for await (const each of drains.list())
      if (each.store === started.store && each.bucket === started.bucket) latest = each;
    if (!latest) throw new Error("Somebody has removed this drain, or what it was draining.");
    if (["done", "stuck", "stopped"].includes(latest.state)) return latest;
    report(progressOf(latest));
  }
}

function progressOf({ state, error, movedBytes, totalBytes, totalObjects }: Drain): Progress {
  if (state === "counting" && !error) return { step: "objects counted", done: totalObjects };
  const holdup = error
    ? `trying again after "${error}"; `
    : state === "waiting"
      ? "waiting for unfinished uploads; "
      : "";
  return { step: `${holdup}bytes moved`, done: movedBytes, total: totalBytes };
}
