/** The one canned ACL that is stored. Without it, a bucket or a version is private. */
export type Acl = "public-read";

export interface PublicAccessBlock {
  /** New public ACLs are refused. */
  blockPublicAcls: boolean;
  /** Public ACLs grant nothing. */
  ignorePublicAcls: boolean;
  /** A new public policy is refused. */
  blockPublicPolicy: boolean;
  /** A public policy grants nothing, and nor does an operator's publishing of the bucket. */
  restrictPublicBuckets: boolean;
}

/** Who began a multipart upload, and the headers by which a bucket's policy then judges its parts. */
export interface Initiator {
  tenantId: string;
  headers: Record<string, string>;
  /** When they were sent, from which a policy counts the days of a retention. */
  headersAtMs?: number;
}
