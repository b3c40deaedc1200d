// What `adopt` and `import rgw` both say.
import { Readable } from "node:stream";
import { formatSize } from "../../base/sizes.ts";
import { type Format, printList, printOne } from "../../cli/output.ts";
import type { AdoptionAmount, AdoptionPlan, AdoptionQuery, AdoptionTally } from "../../client/index.ts";

export const DELETION_WARNING =
  "DELETING AN ADOPTED OBJECT DELETES THE ORIGINAL. So does replacing it, unless versioning keeps it.";

export const CANNOT_DELETE =
  "This key cannot delete in the source. An object that is deleted in Plimsoll will leave its original there, and `plimsoll maintenance list` will report that until you run this again with a key that can.";

const MEANINGS = {
  inSource: "all that the source holds",
  new: "not adopted before",
  changed: "written again in the source: takes the old one's place",
  missing: "deleted in the source: leaves the bucket",
  conflict: "left out: the key has been written through Plimsoll",
  unusable: "left out: the key holds a NUL",
};

export const describeAmount = ({ objects, bytes }: Omit<AdoptionAmount, "deleteMarkers">): string =>
  `${objects.toLocaleString("en-US")} object${objects === 1 ? "" : "s"} (${formatSize(bytes)})`;

export function describeLeftBehind(settings: string[]): string {
  if (settings.length === 0) return "";
  const hazard = settings.includes("lifecycle rules")
    ? " Turn its lifecycle rules off, or they will delete adopted objects."
    : "";
  return `Not taken over from the source: ${settings.join(", ")}.${hazard}`;
}

/** What the plans for one source have in common. */
export function describeTerms(plans: AdoptionPlan[], { credentials }: AdoptionQuery["source"]): string {
  const versioning = plans[0]?.versioning ?? "Unversioned";
  const lines = [
    versioning !== "Unversioned" &&
      `The source's versioning is ${versioning.toLowerCase()}, and old versions come too.`,
    credentials
      ? `The server keeps the key ${credentials.accessKeyId}, encrypted, to read and delete there.`
      : "The server reads and deletes there with its own AWS credentials.",
    describeLeftBehind([...new Set(plans.flatMap(({ leftBehind }) => leftBehind))]),
    plans.some(({ canDelete }) => !canDelete) && CANNOT_DELETE,
    DELETION_WARNING,
  ];
  return lines.filter(Boolean).join("\n");
}

export async function printTally(format: Format, tally: AdoptionTally): Promise<void> {
  if (format === "json") return printOne(format, tally);
  const rows = (Object.keys(MEANINGS) as (keyof typeof MEANINGS)[])
    .map((kind) => ({ kind, ...tally[kind], meaning: MEANINGS[kind] }))
    .filter(({ kind, objects, deleteMarkers }) => kind === "inSource" || kind === "new" || objects + deleteMarkers > 0);
  await printList(format, Readable.from(rows), ["kind", "objects", "bytes", "deleteMarkers", "meaning"]);
  const samples = tally.samples.filter(({ kind }) => kind !== "new");
  if (format === "table" && samples.length > 0) await printList(format, Readable.from(samples), ["kind", "key"]);
  if (tally.inSource.objects + tally.inSource.deleteMarkers === 0)
    console.error("The source holds nothing there. The prefix is taken as a folder, and its letter case counts.");
}
