import { defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";

/** They replace some of Node's own modules. The other files share what is loaded, which saves a second or two on each. */
const SIMULATIONS = ["test/faults/simulation.test.ts", "test/faults/journal.test.ts"];

/** Short files that run long. Without the times of an earlier run, vitest would leave them for the end, with cores idle. */
const SLOW = /\/test\/(faults|release|console|manual|cli\/demo|s3\/clients|client)\//;

class SlowFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    // The simulations lead, since a worker of the other files would be thrown away to make room for them.
    const rank = ({ project, moduleId }: TestSpecification) =>
      project.config.isolate ? 0 : SLOW.test(moduleId) ? 1 : 2;
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

const V8_FLAGS = [
  // As `plimsoll serve` sets it, since servers run in the workers.
  "--heap-growing-percent=200",
  // No core is spare to help with collections, or to optimize code that a test runs only briefly.
  "--single-threaded-gc",
  // Later versions of Node refuse this flag.
  ...(process.version.startsWith("v20.") ? ["--interrupt-budget=2000000"] : []),
];

const shared = {
  env: { AWS_EC2_METADATA_DISABLED: "true", AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true" },
  execArgv: V8_FLAGS,
  restoreMocks: true,
  testTimeout: 120_000,
  hookTimeout: 180_000,
};

export default defineConfig({
  test: {
    globalSetup: "test/support/global-setup.ts",
    // One more than two cores can run, since tests also wait: for timeouts, retries and other programs.
    maxWorkers: 3,
    sequence: { sequencer: SlowFirst },
    projects: [
      { test: { ...shared, name: "suite", include: ["test/**/*.test.ts"], exclude: SIMULATIONS, isolate: false } },
      { test: { ...shared, name: "simulation", include: SIMULATIONS } },
    ],
  },
});
