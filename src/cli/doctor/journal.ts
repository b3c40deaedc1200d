import { randomId } from "../../base/ids.ts";
import { patiently } from "../../content/stores/store.ts";
import { withListing } from "../../kernel/journal/rebuild.ts";
import { chainAfter, checkGap } from "../../kernel/journal/replay.ts";
import { readSnapshot } from "../../kernel/journal/snapshot.ts";
import type { StoreFolder } from "../../kernel/store-folder.ts";
import { plural } from "../output.ts";
import { ok, type Verdict, warning } from "./finding.ts";

const RACING_PUTS = 4;

/** Finds a missing segment from a listing. Only a rebuild reads them all. */
export function judgeJournal(folder: StoreFolder): Promise<Verdict> {
  return withListing(folder, async (listing) => {
    if (!listing.snapshot) return ok(`The next start will begin the journal in ${folder.location}.`);
    const { position, takenAt } = await readSnapshot(folder, listing.snapshot);
    const { segments, end } = chainAfter(listing, position);
    await checkGap(folder, listing, end);
    return ok(`${folder.location} has a snapshot of ${takenAt}, and ${plural(segments.length, "segment")} after it.`);
  });
}

export async function judgeConditionalPuts(folder: StoreFolder): Promise<Verdict> {
  const [key, bytes] = [`${randomId()}.probe`, Buffer.from("probe\n")];
  // R2 takes one write a second to a key.
  const put = () => patiently(() => folder.putIfAbsent(key, bytes));
  const race = async () => [...(await Promise.all(Array.from({ length: RACING_PUTS }, put))), await put()];
  const outcomes = await race().finally(() => folder.delete([key]));
  if (outcomes.filter(Boolean).length === 1)
    return ok("The store honours conditional PUTs, so a new server takes over by itself.");
  return warning(
    "The store does not honour conditional PUTs, so it cannot shut out a server that is still running.",
    "After the loss of a machine, start once with PLIMSOLL_TAKE_OVER, as the start's message says.",
  );
}
