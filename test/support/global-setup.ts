import type { TestProject } from "vitest/node";
import { startPostgres } from "./postgres.ts";
import { lacks, PROGRAMS, type Program } from "./programs.ts";

declare module "vitest" {
  interface ProvidedContext {
    postgresUrl: string | undefined;
  }
}

export default async function setUp(project: TestProject) {
  const missing = (Object.keys(PROGRAMS) as Program[]).filter((program) => lacks(program));
  const skipped = missing.map((program) => `  ${PROGRAMS[program]} (needs ${program})`).join("\n");
  if (skipped && process.env.PLIMSOLL_TEST_EVERYTHING) throw new Error(`These suites cannot run:\n${skipped}`);

  const postgres = lacks("initdb") ? undefined : await startPostgres();
  project.provide("postgresUrl", postgres?.url);
  return async () => {
    await postgres?.stop();
    if (skipped) console.log(`Skipped, for want of a program that .ci/run installs:\n${skipped}\n`);
  };
}
