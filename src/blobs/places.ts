/** Some keys of a bucket. An endpoint of null is AWS. */
export interface Place {
  endpoint: string | null;
  bucket: string;
  prefix: string;
}

const hostOf = ({ endpoint }: Place) =>
  endpoint && !/\.amazonaws\.com$/.test(new URL(endpoint).host) ? new URL(endpoint).href : "AWS";

/** Tells by their addresses alone whether two places have keys in common. */
export const overlap = (a: Place, b: Place): boolean =>
  hostOf(a) === hostOf(b) && a.bucket === b.bucket && (a.prefix.startsWith(b.prefix) || b.prefix.startsWith(a.prefix));
