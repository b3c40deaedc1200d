import { expect, test } from "vitest";
import { newDisk } from "../features/stores/support.ts";
import { newDeployment } from "../support/deployment.ts";
import { MiB, startGateway } from "../support/gateway.ts";
import { startMoodyStore } from "../support/moody-store.ts";
import { lacks } from "../support/programs.ts";
import { PATIENTLY } from "../support/replicas.ts";
import { useConsole } from "./support.ts";

const openConsole = useConsole();

test.skipIf(lacks("chromium"))(
  "the page of stores shows what each holds, and adds, drains and removes one",
  async () => {
    const [{ adminUrl, admin, tenant }, remote, disk] = await Promise.all([
      newDeployment("sqlite", { workers: "all" }).then(startGateway),
      startMoodyStore(),
      newDisk(),
    ]);
    const {
      storeEndpoint: endpoint,
      storeAccessKeyId: accessKeyId,
      storeSecretAccessKey: secretAccessKey,
    } = remote.settings;
    await admin.stores.put("far", {
      location: "s3://store",
      endpoint,
      accessKeyId,
      secretAccessKey,
      classes: ["GLACIER"],
    });
    const { s3 } = await tenant("acme", "photos");
    const object = { Bucket: "photos", Key: "a" };
    await s3.putObject({ ...object, Body: Buffer.alloc(MiB), StorageClass: "GLACIER" });
    for (const _ of [1, 2, 3, 4]) await (await s3.getObject(object)).Body!.transformToByteArray();
    // A count that is slow is reused for a while, and the first was made before the upload.
    await expect.poll(async () => (await admin.stores.get("far")).objects, PATIENTLY).toBe(1);
    await admin.scrubs.start({ allowRemote: true });
    const { page, dialog, card, press, sees, submit, visit, expectAccessible } = await openConsole(adminUrl, "stores");
    const rowOf = (name: string) =>
      page.getByRole("row").filter({ has: page.getByRole("button", { name: `Edit ${name}` }) });

    await sees("75%");
    expect(await rowOf("far").innerText()).toMatch(/Up\s+GLACIER\s+1\s+1\sMiB/);
    await submit("New store", { Name: "near", Location: disk.location });
    await press("Drain far");
    await dialog.getByLabel("The store that takes over GLACIER").selectOption("near");
    await press("Drain");
    await card("Drains").getByText("Done").waitFor();
    await card("Scrubs").getByText("Finished").waitFor();
    await visit("stores");
    await expectAccessible();
    await submit("Remove far");

    expect(await admin.stores.get("near")).toMatchObject({ classes: ["GLACIER"], objects: 1 });
    expect([...remote.blobs.keys()]).toEqual([]);
  },
);
