import { TenantKeys } from "../access/tenant-keys.ts";
import type { Vault } from "../access/vault.ts";
import type { Log } from "../base/log.ts";
import type { Settings } from "../base/settings.ts";
import type { CacheReader } from "../content/cache/cache.ts";
import { DamageReports, Findings } from "../content/findings.ts";
import { Mover } from "../content/moves/mover.ts";
import { Originals } from "../content/originals.ts";
import { Outflow } from "../content/outflow.ts";
import type { Stores } from "../content/stores/registry.ts";
import type { Db } from "../kernel/connect.ts";
import { Catalog } from "./catalog.ts";
import { Copier } from "./copy.ts";
import type { EgressPayer } from "./egress.ts";
import { Intake } from "./intake.ts";
import { ReadMeter } from "./read-meter.ts";

/** What a process has only one of, or another thread's way to it. */
interface ProcessWide {
  cache?: CacheReader;
  egress: EgressPayer;
  damageReports?: Pick<DamageReports, "add">;
}

/** All that a protocol needs to find objects and to move their bytes. */
export function openObjects(
  { reader, committer }: Db,
  stores: Stores,
  vault: Vault,
  log: Log,
  { inlineBytes, encrypt, threads }: Pick<Settings, "inlineBytes" | "encrypt" | "threads">,
  { cache, egress, damageReports = new DamageReports(committer) }: ProcessWide,
) {
  const catalog = new Catalog(reader);
  const keys = new TenantKeys(reader, committer, vault, encrypt === "always");
  const intake = new Intake(committer, stores, inlineBytes, keys, threads);
  const originals = new Originals(reader, vault);
  const outflow = new Outflow(catalog, stores, originals, new Findings(committer, log, damageReports), cache);
  const reads = new ReadMeter(committer, log);
  const close = async () =>
    void (await Promise.all([reads.close(), intake.close(), outflow.close(), originals.close()]));
  return {
    catalog,
    committer,
    stores,
    intake,
    outflow,
    keys,
    copier: new Copier(stores, intake, outflow, keys),
    mover: new Mover(reader, stores, outflow),
    reads,
    egress,
    damageReports,
    close,
  };
}

export type Objects = ReturnType<typeof openObjects>;
