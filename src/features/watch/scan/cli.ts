import type { Command } from "commander";
import { type ForeignOptions, withForeignAccess } from "../../../cli/foreign.ts";
import { type Format, formatOption } from "../../../cli/output.ts";
import { type SheetOptions, withSheetOptions } from "../../provision/sheet/options.ts";
import { type OwnerOptions, withOwnerOptions } from "../owner-options.ts";

export interface ScanOptions extends ForeignOptions, OwnerOptions, SheetOptions {
  format: Format;
  limits?: string;
  checkpoint?: string;
}

export function addScan(program: Command): void {
  const scan = program.command("scan <bucket>").description("who stores how much in any S3 bucket; it needs no server");
  withForeignAccess(withOwnerOptions(scan)).option(
    "--limits <file>",
    "show use against the limits in a spreadsheet, as `plimsoll apply` takes it",
  );
  withSheetOptions(scan)
    .option("--checkpoint <file>", "save progress here, and go on from it when run again")
    .addOption(formatOption())
    .addHelpText("after", "\nExample: plimsoll scan s3://uploads --by 'customers/{tenant}/'")
    .action(async (address: string, options: ScanOptions) => (await import("./run.ts")).runScan(address, options));
}
