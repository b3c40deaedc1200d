// The flags of every command that reads a spreadsheet of tenants.
import type { Command } from "commander";
import { repeated } from "../../../cli/options.ts";

export interface SheetOptions {
  sheet?: string;
  ignoreColumn?: string[];
}

export const withSheetOptions = (command: Command): Command =>
  command
    .option("--sheet <name>", "the sheet to read, if a workbook has tenants on several")
    .option("--ignore-column <heading>", "a column of the file to pass over; repeat it for more", repeated);
