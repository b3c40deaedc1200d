// `scan --limits`: use against the allowances in a spreadsheet.
import type { S3Address } from "../../../content/stores/address.ts";
import { compareKeys } from "../../../content/stores/list-page.ts";
import { mergeRows, type SheetProblem, type WantedTenant } from "../../provision/row.ts";
import type { SheetOptions } from "../../provision/sheet/options.ts";
import { readSheet } from "../../provision/sheet/read.ts";
import { below } from "../../provision/watched.ts";
import type { Figures, NamedPrefix } from "../rows.ts";
import { noFigures } from "../samples.ts";

export class Allowances {
  private constructor(
    private readonly tenants: WantedTenant[],
    /** The file's watched prefixes that lie in what is scanned. */
    readonly prefixes: NamedPrefix[],
  ) {}

  static async read(path: string, options: SheetOptions, scanned: S3Address): Promise<Allowances> {
    const sheet = await readSheet(path, options);
    const problems: SheetProblem[] = [];
    const tenants = mergeRows(sheet.rows, problems);
    if (problems.length > 0) throw sheet.refusal(problems);
    const prefixes = tenants.flatMap(({ name: tenant, watchedPrefixes = [] }) =>
      watchedPrefixes.flatMap((address) => {
        const prefix = below(scanned, address);
        return prefix === undefined ? [] : { tenant, prefix };
      }),
    );
    return new Allowances(tenants, prefixes);
  }

  /** Each tenant's use beside its limits, for every tenant of the scan or of the file. */
  beside<Use extends Figures & { tenant: string }>(uses: Use[]) {
    const found = new Map(uses.map((use) => [use.tenant, use]));
    const listed = new Map(this.tenants.map((tenant) => [tenant.name, tenant]));
    return [...new Set([...found.keys(), ...listed.keys()])].sort(compareKeys).map((tenant) => {
      const use = found.get(tenant) ?? { tenant, ...noFigures(), classes: [] };
      const { totalMaxBytes: allowedBytes = null, totalMaxObjects: allowedObjects = null } = listed.get(tenant) ?? {};
      const isOver = use.bytes > (allowedBytes ?? Infinity) || use.objects > (allowedObjects ?? Infinity);
      const unlimited = listed.has(tenant) ? "no limit in the file" : "not in the file";
      const status = isOver ? "over" : (allowedBytes ?? allowedObjects) === null ? unlimited : "within";
      const percent = allowedBytes ? Math.floor((1000 * use.bytes) / allowedBytes) / 10 : null;
      return { ...use, allowedBytes, allowedObjects, percent, status };
    });
  }
}
