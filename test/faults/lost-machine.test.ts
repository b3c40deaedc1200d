import { rm } from "node:fs/promises";
import { expect, test } from "vitest";
import { randomId } from "../../src/base/ids.ts";
import { settingsFor } from "../content/stores/backing.ts";
import { describeEachDatabase, newDeployment } from "../support/deployment.ts";
import { collect, s3Client } from "../support/gateway.ts";
import { lacks } from "../support/programs.ts";
import { sharedRgw } from "../support/shared-rgw.ts";
import { playRounds, ROUNDS } from "./kill/rounds.ts";

describeEachDatabase("kill -9 and the loss of the data folder, in front of Ceph RGW", (dialect) => {
  test.skipIf(lacks("radosgw"))("lose nothing that was acknowledged", { timeout: 180_000 + ROUNDS * 60_000 }, () =>
    playRounds({
      async deploy() {
        const { endpoint, credentials } = await sharedRgw();
        const Bucket = `lost-machine-${randomId()}`;
        await s3Client(endpoint, credentials).createBucket({ Bucket });
        const store = settingsFor(`s3://${Bucket}`, endpoint, credentials);
        return newDeployment(dialect, { ...store, inlineBytes: undefined });
      },
      afterKill: ({ dataDir }) => rm(dataDir!, { recursive: true, force: true }),
      // A write that was never answered may leave a blob whose reservation was lost with the machine.
      async check({ admin: { reconciliations } }) {
        const findings = await collect(reconciliations.findings((await reconciliations.run({ tenant: "acme" })).id));
        expect(findings.filter(({ kind }) => kind !== "stray" || dialect === "postgres")).toEqual([]);
      },
    }),
  );
});
