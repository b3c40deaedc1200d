// `adopt --by`: one adoption for each tenant's folder. A folder that cannot be adopted does not hold up the others.
import { Readable } from "node:stream";
import pMap from "p-map";
import { NewTenant } from "../../api/schemas.ts";
import { confirm } from "../../cli/confirm.ts";
import { plural, printList } from "../../cli/output.ts";
import { printable } from "../../cli/printable.ts";
import { resumably, withProgress } from "../../cli/progress.ts";
import {
  AdminError,
  type AdoptionPlan,
  type AdoptionQuery,
  type AdoptionTally,
  type PlimsollClient,
} from "../../client/index.ts";
import { isBucketName } from "../../ledger/bucket-name.ts";
import type { AdoptOptions } from "./options.ts";
import { describeAmount, describeTerms } from "./output.ts";
import type { TenantFolders } from "./schemas.ts";

const PLANS_AT_ONCE = 4;
const COLUMNS = ["tenant", "bucket", "source", "outcome", "objects", "bytes", "note"];

interface Line {
  tenant: string;
  bucket: string;
  prefix: string;
  outcome: "new" | "again" | "adopted" | "skipped" | "failed";
  plan?: AdoptionPlan;
  tally?: AdoptionTally | null;
  note?: string;
}

/** A tenant's name may have capitals and signs that a bucket's may not. */
const forBucket = (name: string) =>
  name
    .normalize("NFD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-")
    .replace(/^-|-$/g, "");

function linesOf({ folders }: TenantFolders, template: string): Line[] {
  const lines = folders.map(({ tenant, prefix, wildcards }): Line => {
    let next = 0;
    const bucket = template.replace(/\{tenant\}|\*/g, (place) =>
      forBucket(place === "*" ? (wildcards[next++] ?? "") : tenant),
    );
    return { tenant, bucket, prefix, outcome: "new" };
  });
  const counts = new Map<string, number>();
  for (const { bucket } of lines) counts.set(bucket, (counts.get(bucket) ?? 0) + 1);
  const remedy = "Change --bucket, or adopt this folder by itself.";
  for (const line of lines) {
    const badName = NewTenant.safeParse({ name: line.tenant }).error?.issues[0]?.message;
    if (badName) line.note = `${badName}. Adopt this folder by itself.`;
    else if (!isBucketName(line.bucket)) line.note = `This is not a bucket's name. ${remedy}`;
    else if (counts.get(line.bucket) !== 1) line.note = `Several folders would get this bucket. ${remedy}`;
    if (line.note) line.outcome = "skipped";
  }
  return lines;
}

/** Notes a refusal that is about this folder, and throws any other error. */
const noting = (line: Line, outcome: Line["outcome"]) => (error: unknown) => {
  const isOwn = error instanceof AdminError && (error.code === "QuotaExceeded" || [400, 409].includes(error.status));
  if (!isOwn) throw error;
  Object.assign(line, { outcome, note: error.message, tally: null });
};

function noteOf({ note, plan, tally, outcome }: Line): string {
  const differences = (["changed", "missing", "conflict", "unusable"] as const).flatMap((kind) => {
    const count = tally ? tally[kind].objects + tally[kind].deleteMarkers : 0;
    return count > 0 ? `${count} ${kind}` : [];
  });
  return (
    note ?? [...(plan?.createsTenant && outcome === "new" ? ["creates the tenant"] : []), ...differences].join(", ")
  );
}

export async function adoptByPattern(
  admin: PlimsollClient,
  source: AdoptionQuery["source"],
  by: string,
  options: AdoptOptions,
): Promise<void> {
  const { bucket: template = "{tenant}", keepPrefix, overLimits, tags, format } = options;
  if (!template.includes("{tenant}"))
    throw new Error("With --by, each tenant gets its own bucket. Put {tenant} in --bucket, as in '{tenant}-files'.");
  const found = await withProgress((onProgress) => admin.adoptions.folders({ source, by }, { onProgress }));
  if (found.others.length > 0)
    console.error(
      printable(
        `In no tenant's folder, and left where they are: ${found.others.join(", ")}${found.others.length < 20 ? "." : ", and perhaps more."}`,
      ),
    );
  if (found.folders.length === 0)
    throw new Error(`No folder in s3://${source.bucket}/${source.prefix} matches "${by}". Letter case counts.`);

  const lines = linesOf(found, template);
  const wanted = () => lines.filter(({ outcome }) => outcome === "new" || outcome === "again");
  const requestOf = ({ tenant, bucket, prefix }: Line) => ({
    tenant,
    bucket,
    source: { ...source, prefix },
    keepPrefix,
    tags,
  });
  function print(): Promise<void> {
    const rows = lines.map((line) => ({
      ...{ tenant: line.tenant, bucket: line.bucket, source: `s3://${source.bucket}/${line.prefix}` },
      ...{ outcome: line.outcome, objects: line.tally?.new.objects ?? null, bytes: line.tally?.new.bytes ?? null },
      note: noteOf(line),
    }));
    return printList(format, Readable.from(rows), COLUMNS);
  }

  await withProgress((onProgress) => {
    const some = wanted();
    let done = 0;
    async function plan(line: Line): Promise<void> {
      const report = () => onProgress({ step: "folders planned", done, total: some.length });
      await admin.adoptions
        .plan({ ...requestOf(line), count: !options.yes }, { onProgress: report })
        .then(
          (plan) => Object.assign(line, { plan, tally: plan.tally, outcome: plan.catchesUp ? "again" : "new" }),
          noting(line, "skipped"),
        );
      done += 1;
      report();
    }
    return pMap(some, plan, { concurrency: PLANS_AT_ONCE });
  });

  const some = wanted();
  if (some.length > 0) {
    console.error(
      `Adopt ${plural(some.length, "folder")} at ${source.endpoint ?? "AWS"}, each into its own bucket, without copying.`,
    );
    console.error(
      describeTerms(
        some.flatMap(({ plan }) => plan ?? []),
        source,
      ),
    );
    if (!options.yes) await print();
    if (!(await confirm(options, "Adopt them?"))) return;
  }
  await resumably(async ({ onProgress, signal }) => {
    for (const [done, line] of some.entries()) {
      const report = () => onProgress({ step: "folders adopted", done, total: some.length });
      report();
      await admin.adoptions
        .adopt({ ...requestOf(line), overLimits }, { onProgress: report, signal })
        .then((tally) => Object.assign(line, { tally, outcome: "adopted" }), noting(line, "failed"));
    }
  });
  await print();
  const adopted = lines.flatMap(({ outcome, tally }) => (outcome === "adopted" && tally?.new) || []);
  const sumOf = (figure: "objects" | "bytes") => adopted.reduce((sum, amount) => sum + amount[figure], 0);
  const amount = describeAmount({ objects: sumOf("objects"), bytes: sumOf("bytes") });
  console.error(
    `Adopted ${amount} from ${plural(adopted.length, "folder")}. Run this again to catch up with later changes.`,
  );
  if (adopted.length < lines.length)
    throw new Error(`${plural(lines.length - adopted.length, "folder")} could not be adopted. The list says why.`);
}
