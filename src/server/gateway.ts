// What answers a request to the S3 listener, on whichever thread its connection is.
import * as features from "../features/index.ts";
import type { GatewayServices } from "../features/mount.ts";
import { loadParts } from "../kernel/feature.ts";
import { bucketInHost } from "../s3/hosts.ts";
import { s3Listener } from "../s3/listener.ts";
import type { Handler } from "./http.ts";

export async function gatewayHandler(services: GatewayServices, noteRequest: () => void): Promise<Handler> {
  const { objects, keyring, revocations, gate, clock, settings, log, metrics } = services;
  const serveS3 = s3Listener(objects, keyring, revocations, gate, clock, settings.publicUrl, log, metrics.s3);
  const mounts = (await loadParts(features, "mount")).map(({ mount }) => mount(services));
  const findBucket = bucketInHost(settings);
  return (message, response, awaitsGoAhead) => {
    noteRequest();
    const hostedBucket = findBucket(message);
    const mount = !hostedBucket && mounts.find(({ prefix }) => message.url?.startsWith(prefix));
    return mount
      ? mount.serve(message, response, awaitsGoAhead)
      : serveS3(message, response, awaitsGoAhead, hostedBucket);
  };
}
