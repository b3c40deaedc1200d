// Virtual-hosted addresses: https://BUCKET.DOMAIN/KEY. https://docs.aws.amazon.com/AmazonS3/latest/userguide/VirtualHosting.html
import type { IncomingMessage } from "node:http";
import type { Settings } from "../base/settings.ts";

/** Makes the function that finds the bucket in a request's host. For any other host, the path names the bucket. */
export function bucketInHost({ domains, publicUrl }: Pick<Settings, "domains" | "publicUrl">) {
  const ownNames = publicUrl ? [...domains, new URL(publicUrl).hostname] : domains;
  // Longest first, so that a.eu.example.com is not the bucket "a.eu" if eu.example.com is a domain too.
  const suffixes = domains.map((domain) => `.${domain}`).sort((a, b) => b.length - a.length);
  const find = (host: string) => {
    const name = host.toLowerCase().replace(/\.?(:\d*)?$/, "");
    const suffix = ownNames.includes(name) ? undefined : suffixes.find((known) => name.endsWith(known));
    return suffix && name.slice(0, -suffix.length);
  };
  // Most requests come to the same host as the one before.
  let last = { host: "", bucket: find("") };
  return ({ headers: { host = "" } }: IncomingMessage): string | undefined => {
    if (host !== last.host) last = { host, bucket: find(host) };
    return last.bucket;
  };
}
