import type { Clock } from "../../src/base/clock.ts";
import { ADMIN_TOKEN } from "../support/deployment.ts";
import { CLI, startGateway } from "../support/gateway.ts";
import { programAt } from "../support/run.ts";

/** A gateway, and the built CLI pointed at it. A `line` is split at its spaces. */
export async function setUp(clock?: Clock) {
  const gateway = await startGateway("sqlite", clock);
  const env = { PLIMSOLL_ADMIN_URL: gateway.adminUrl, PLIMSOLL_ADMIN_TOKEN: ADMIN_TOKEN };
  const plimsoll = await programAt([process.execPath, CLI], env);
  const json = async (line: string) => JSON.parse(await plimsoll(...line.split(" "), "--format", "json"));
  const csv = async (line: string) => (await plimsoll(...line.split(" "), "--format", "csv")).trimEnd().split("\n");
  const table = async (line: string) => cellsOf(await plimsoll(...line.split(" ")));
  return { ...gateway, plimsoll, json, csv, table };
}

export const cellsOf = (table: string) =>
  table
    .split("\n")
    .filter((line) => line.startsWith("│"))
    .map((line) =>
      line
        .slice(1, -1)
        .split("│")
        .map((cell) => cell.trim()),
    );
