// Where a bucket's requests go: to a host that is named after it, or to a path that is.
import { isIP } from "node:net";

/** In an endpoint, it stands for the bucket's name, and so fixes the addressing style. */
const BUCKET_PLACEHOLDER = "{bucket}";

/** AWS's partitions other than `amazonaws.com`, by the start of their regions' names. */
const AWS_DOMAINS = Object.entries({
  "cn-": "amazonaws.com.cn",
  "eusc-": "amazonaws.eu",
  "us-iso-": "c2s.ic.gov",
  "us-isob-": "sc2s.sgov.gov",
  "us-isof-": "csp.hci.ic.gov",
  "eu-isoe-": "cloud.adc-e.uk",
});

/** A host name has no capitals or underscores, and a wildcard certificate covers no dots. */
const fitsInHost = (bucket: string) => /^[a-z\d]([a-z\d-]*[a-z\d])?$/.test(bucket);

interface Place {
  bucket: string;
  endpoint: string | undefined;
  region: string;
}

export interface BucketUrl {
  origin: URL;
  /** What comes before the slash of each key. */
  path: string;
}

function parse(text: string): BucketUrl {
  const origin = new URL(text);
  return { origin, path: origin.pathname.replace(/\/$/, "") };
}

/** An endpoint is taken in path style, which needs no wildcard in DNS or in its certificate. */
export function bucketUrlOf({ bucket, endpoint, region }: Place): BucketUrl {
  if (endpoint?.includes(BUCKET_PLACEHOLDER)) return parse(endpoint.replace(BUCKET_PLACEHOLDER, bucket));
  if (endpoint !== undefined) {
    const { origin, path } = parse(endpoint);
    return { origin, path: `${path}/${bucket}` };
  }
  const domain = AWS_DOMAINS.find(([start]) => region.startsWith(start))?.[1] ?? "amazonaws.com";
  const host = `s3.${region}.${domain}`;
  return parse(fitsInHost(bucket) ? `https://${bucket}.${host}` : `https://${host}/${bucket}`);
}

/** Where to go if the store refuses path style. Undefined if the style is fixed, or no host name can be made. */
export function hostedUrlOf({ bucket, endpoint }: Place): BucketUrl | undefined {
  if (endpoint === undefined || endpoint.includes(BUCKET_PLACEHOLDER) || !fitsInHost(bucket)) return undefined;
  const { protocol, host, hostname, pathname } = new URL(endpoint);
  const isAddress = hostname.startsWith("[") || isIP(hostname) !== 0;
  return isAddress || pathname !== "/" ? undefined : parse(`${protocol}//${bucket}.${host}`);
}

/** How Tencent COS, Alibaba OSS and others say that the bucket belongs in the host name. */
export const refusesPathStyle = ({ code, message }: { code: string; message: string }): boolean =>
  ["PathStyleDomainForbidden", "SecondLevelDomainForbidden"].includes(code) ||
  /virtual[- ]?(host|styled)/i.test(message);
