import { audit } from "../kernel/audit/record.ts";
import { type Context, plainCommand } from "../kernel/command.ts";
import { factsTable } from "../kernel/fact-rows.ts";
import type { Loader } from "../kernel/loader.ts";
import { Refusal } from "../kernel/refusal.ts";
import { command, ifLive } from "../ledger/command.ts";
import { tenantsTable } from "../ledger/tables.ts";
import { tenantKeyById, tenantKeysTable } from "./tables.ts";

const factByName = factsTable.by(["name"]);

function loadFingerprints(loader: Loader): void {
  for (const name of ["secretFingerprint", "oldSecretFingerprint"]) loader.find(factByName, { name });
}

const factOf = ({ rows }: Context, name: string) => rows(factsTable).get(name)?.value;

/** A replica that has yet to be given the new secret would seal a key that may later open for nobody. */
export const settleTenantKey = command(
  [loadFingerprints, (loader) => loader.find(tenantKeyById, { tenantId: loader.scopeId })],
  ifLive((txn, { sealedSecret, sealedBy, keyId }: Record<"sealedSecret" | "sealedBy" | "keyId", string>) => {
    const { tenantId } = txn.tenant;
    if (sealedBy !== factOf(txn, "secretFingerprint"))
      return Refusal.saying(
        "SlowDown",
        "The deployment's secret has changed, and this server needs a restart. Try again.",
      );
    const kept = txn.rows(tenantKeysTable).get(tenantId);
    if (!kept) txn.rows(tenantsTable).put(Object.assign(txn.tenant, { keyId }));
    const key = kept ?? { tenantId, sealedSecret };
    txn.rows(tenantKeysTable).put(key);
    return key;
  }),
);

type Rotation = Record<
  "secretFingerprint" | "oldSecretFingerprint" | "sealedSigningKey" | "writersBeforeRotation",
  string
>;

/** Locks the service. Does nothing unless the database has the old secret alone. */
export const beginRotation = plainCommand([loadFingerprints], (context: Context, facts: Rotation) => {
  if (factOf(context, "secretFingerprint") !== facts.oldSecretFingerprint || factOf(context, "oldSecretFingerprint"))
    return null;
  for (const [name, value] of Object.entries(facts)) context.rows(factsTable).put({ name, value });
  audit(context, "BeginRotation", "secret", null, null);
  return null;
});

/** Locks the service. Returns false, and does nothing, if the secret is no longer this one. */
export const finishRotation = plainCommand(
  [loadFingerprints],
  (context: Context, { fingerprint, revokeSigned }: { fingerprint: string; revokeSigned: boolean }) => {
    if (factOf(context, "secretFingerprint") !== fingerprint) return false;
    for (const name of ["oldSecretFingerprint", "writersBeforeRotation"]) context.rows(factsTable).delete({ name });
    if (revokeSigned) context.rows(factsTable).delete({ name: "sealedSigningKey" });
    audit(context, "FinishRotation", "secret", null, { revokeSigned });
    return true;
  },
);
