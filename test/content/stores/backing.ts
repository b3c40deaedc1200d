// Buckets for a gateway to keep its blobs in.
import dns from "node:dns";
import { onTestFinished, vi } from "vitest";
import { parseSettings, storeLocation } from "../../../src/base/settings.ts";
import type { Credentials } from "../../../src/base/sigv4.ts";
import { openStore } from "../../../src/content/stores/open.ts";
import type { GivenSettings } from "../../support/deployment.ts";
import { startGateway } from "../../support/gateway.ts";
import { PROFILES, type Profile, type ProfileName } from "./profiles.ts";
import { startProxy } from "./proxy.ts";

/** Each object gets a blob, for tests that follow them. Override `inlineBytes` to have small objects packed. */
export const settingsFor = (store: string, endpoint: string, credentials: Credentials): GivenSettings => ({
  store,
  storeEndpoint: endpoint,
  storeAccessKeyId: credentials.accessKeyId,
  storeSecretAccessKey: credentials.secretAccessKey,
  inlineBytes: "0",
});

export async function storeOf(given: GivenSettings) {
  const store = await openStore(storeLocation(parseSettings(given)));
  onTestFinished(() => store.close());
  return store;
}

/** For the rest of the test this thread finds localhost and its subdomains on loopback, and asks no name server. */
function resolveToLoopback(): void {
  const { lookup } = dns;
  vi.spyOn(dns, "lookup").mockImplementation(((name: string, ...rest: [never, never]) =>
    lookup(name.endsWith("localhost") ? "127.0.0.1" : name, ...rest)) as never);
}

/** A bucket on a second Plimsoll. `settings` reach it through `proxy`, which may play a provider, and `direct` does not. */
export async function startBacking(location = "s3://backing/inner", profileName?: ProfileName) {
  const profile: Profile | undefined = profileName && PROFILES[profileName];
  const gateway = await startGateway("sqlite");
  const { credentials, s3 } = await gateway.tenant("host", "backing");
  const Bucket = "backing";
  if (profile?.bucket) await s3.putBucketVersioning({ Bucket, VersioningConfiguration: { Status: "Enabled" } });
  if (profile?.bucket === "locked") {
    const Rule = { DefaultRetention: { Mode: "GOVERNANCE", Days: 30 } } as const;
    await s3.putObjectLockConfiguration({ Bucket, ObjectLockConfiguration: { ObjectLockEnabled: "Enabled", Rule } });
  }
  const proxy = await startProxy(gateway.s3Url, profile && { quirks: profile.quirks(credentials), credentials });
  const endpoint = profile?.needsHostName ? proxy.endpoint.replace("127.0.0.1", "localhost") : proxy.endpoint;
  if (profile?.needsHostName) resolveToLoopback();
  const direct = await storeOf(settingsFor(location, gateway.s3Url, credentials));
  return { proxy, s3, direct, credentials, settings: settingsFor(location, endpoint, credentials) };
}
