import { constants } from "node:os";

/** Every error that a caller can be shown, by its S3 or admin API code: the HTTP status, and what it says by default. */
const CATALOGUE = {
  AccessControlListNotSupported: [400, "The only ACLs are private and public-read. Share by a bucket policy instead."],
  AuthorizationHeaderMalformed: [400, "The Authorization header is not a valid Signature Version 4 header."],
  AuthorizationQueryParametersError: [400, "The query parameters of the presigned URL are not valid."],
  BadDigest: [400, "The body does not match the checksum that was sent with it."],
  BucketUnreadable: [400, "The watched bucket cannot be read."],
  EntityTooLarge: [400, "The upload is larger than S3 allows."],
  EntityTooSmall: [400, "Every part but the last must be at least 5 MiB."],
  ExpiryInThePast: [400, "The time at which it is to end has passed."],
  GrantTooWide: [400, "A grant can mint only narrower ones: within its prefix, kinds, limits and time."],
  IncompleteBody: [400, "The body is not as long as the request declared."],
  InvalidArgument: [400, "An argument is not valid."],
  InvalidBucketName: [400, "A bucket name has 3 to 63 lower-case letters, digits, dots and hyphens."],
  InvalidEncryptionAlgorithmError: [400, "The encryption algorithm must be AES256."],
  InvalidDigest: [400, "Content-MD5 must be the base64 of 16 bytes."],
  InvalidPart: [400, "A listed part was not uploaded, or its ETag or checksum differs."],
  InvalidPartOrder: [400, "The parts must be listed in ascending order of their numbers."],
  InvalidPolicyDocument: [400, "The form's policy is not valid."],
  InvalidRequest: [400, "The request is not valid."],
  InvalidRetentionPeriod: [400, "A retention period is a whole number of days or years, from one day to 100 years."],
  InvalidStorageClass: [400, "The storage class is not known."],
  InvalidTag: [400, "A tag is not valid."],
  InvalidURI: [400, "The URL must be percent-encoded UTF-8, without NUL characters."],
  KeyTooLongError: [400, "A key has at most 1,024 bytes of UTF-8."],
  MalformedPolicy: [400, "The bucket policy is not valid."],
  MalformedPOSTRequest: [400, "The body is not well-formed multipart/form-data."],
  MalformedXML: [400, "The XML is not well-formed, or does not have the expected elements."],
  MaxMessageLengthExceeded: [400, "The request body is too long."],
  MaxPostPreDataLengthExceededError: [400, "The fields before a form's file may have at most 20 KiB."],
  MetadataTooLarge: [400, "User metadata has at most 2,048 bytes, names included."],
  PlanAlreadyExpired: [400, "The new plan would have expired already. Clear planExpiresAt, or give a later time."],
  RequestHeaderSectionTooLarge: [400, "The headers that are stored with an object have at most 8 KiB, names included."],
  RequestTimeout: [400, "The body is arriving too slowly: under 8 KiB in two minutes. Send it again."],
  TooManyDeleteMarkers: [
    400,
    "This key has no object to delete, and the bucket has 1,000,000 more delete markers than versions. Remove some, by their version ids or with a lifecycle rule.",
  ],
  TooManyEmptyParts: [400, "An upload may have at most 10 empty parts, and can use only one, as its last."],
  TooManyFolderLevels: [
    400,
    "A bucket has at most 64 folder rules and depths of folder. Use prefixes that end in a slash, or one rule for many folders.",
  ],
  SourceUnreadable: [400, "The bucket to adopt cannot be read."],
  TooManyGrants: [400, "A grant can have at most 1,000 descendants, in at most 4 generations."],
  TooManyPages: [400, "The listing reached its cap of pages."],
  TooManySlots: [400, "1,000 slots are already open for this key. Use one, or let some expire."],
  TooManyWebhooks: [400, "There can be at most 20 webhooks for all tenants, and 20 for each one. Delete one first."],
  TooManyUploads: [400, "Too many multipart uploads are open. Complete or abort some."],
  XAmzContentSHA256Mismatch: [400, "The body does not match x-amz-content-sha256."],
  Unauthorized: [401, "Send a valid admin token as Authorization: Bearer TOKEN."],
  AccessDenied: [403, "Access denied."],
  AccessForbidden: [403, "No CORS rule of the bucket allows this origin, method and headers."],
  GrantEnded: [403, "This grant has expired or been revoked. Ask for a new link."],
  GrantExhausted: [403, "This grant has too few bytes or uploads left for this file. Ask for a new link."],
  KindNotGranted: [403, "This grant does not take this kind of file."],
  TenantFrozen: [
    403,
    "This account is frozen. Its files are kept, but cannot be read or changed until the service's operator unfreezes it.",
  ],
  TenantSuspended: [403, "This tenant is suspended: it can read and delete, but not write."],
  InvalidObjectState: [403, "The object's storage class does not allow this."],
  InvalidAccessKeyId: [403, "The access key is not known, or has been revoked."],
  QuotaExceeded: [403, "Quota exceeded."],
  RequestTimeTooSkewed: [403, "The request's time is over 15 minutes from the server's. Check the clock."],
  SignatureDoesNotMatch: [403, "The signature does not match. Check the secret access key."],
  NoSuchAccessKey: [404, "The access key does not exist."],
  NoSuchAdoption: [404, "This bucket has adopted nothing. `plimsoll adoption list` shows those that have."],
  NoSuchBucket: [404, "The bucket does not exist."],
  NoSuchFeed: [404, "That feed is not set. `plimsoll feed list` shows those that are."],
  NoSuchCharge: [404, "The statement has no one-off charge with this id."],
  NoSuchCredit: [404, "The statement has no credit with this id."],
  NoSuchBucketPolicy: [404, "The bucket has no policy."],
  NoSuchCORSConfiguration: [404, "The bucket has no CORS rules."],
  NoSuchGrant: [404, "The grant does not exist."],
  NoSuchLifecycleConfiguration: [404, "The bucket has no lifecycle rules."],
  NoSuchKey: [404, "The key does not exist."],
  NoSuchPlan: [404, "The plan does not exist. `plimsoll plan list` shows those that do."],
  NoSuchReport: [404, "The report does not exist. `plimsoll report list` shows those that are kept."],
  NoSuchPublicAccessBlockConfiguration: [404, "The bucket has no public access block."],
  NoSuchSlot: [404, "The slot does not exist."],
  NoSuchScrub: [404, "The scrub does not exist. `plimsoll scrub list` shows those that are kept."],
  NoSuchStore: [404, "The store does not exist. `plimsoll store list` shows those that do."],
  NoSuchDrain: [404, "There is no such drain. `plimsoll store drains` shows those that there are."],
  NoSuchTagSet: [404, "The bucket has no tags."],
  NoSuchTask: [404, "No such maintenance is waiting or paused."],
  NoSuchTenant: [404, "The tenant does not exist."],
  NoSuchInvitation: [404, "The invitation does not exist. It may have been accepted, or replaced by a later one."],
  NoSuchToken: [404, "The token does not exist."],
  NoSuchUpload: [404, "The multipart upload does not exist. It may have been completed or aborted."],
  NoSuchWebhook: [404, "The webhook does not exist. `plimsoll webhook list` shows those that do."],
  NoSuchVersion: [404, "The version does not exist."],
  NoSuchWatch: [404, "The watch does not exist."],
  NoSuchWebsiteConfiguration: [404, "The bucket is not a website."],
  NoSuchConfiguration: [404, "The bucket has no such configuration."],
  ObjectLockConfigurationNotFoundError: [404, "The bucket has no object lock."],
  NoSuchObjectLockConfiguration: [404, "The version has no such lock."],
  OwnershipControlsNotFoundError: [404, "The bucket has no ownership controls."],
  ReplicationConfigurationNotFoundError: [404, "The bucket is not replicated."],
  // Older versions of Terraform's provider look for "encryption configuration was not found".
  ServerSideEncryptionConfigurationNotFoundError: [404, "The bucket's encryption configuration was not found."],
  NotFound: [404, "There is no such route. /admin/v1/openapi.json lists them all."],
  MethodNotAllowed: [405, "The method is not allowed on this resource."],
  AccessKeyAlreadyExists: [409, "That access key id is already in use."],
  AdoptionOverlaps: [409, "This bucket has adopted another source."],
  AdoptionSuperseded: [409, "Another run has begun on this bucket's adoption, and this one has given way to it."],
  BucketAlreadyExists: [409, "Another tenant has a bucket of that name. Choose another."],
  BucketAlreadyOwnedByYou: [409, "You already have a bucket of that name."],
  BoostWouldShrink: [
    409,
    "The boost in force is larger or ends later, and this one would replace it. Give at least as many bytes for at least as long, or end it first.",
  ],
  BucketHasUploads: [
    409,
    "The bucket has unfinished uploads. Let them finish, or ask for them to be aborted (--abort-uploads, or ?abortUploads=true).",
  ],
  ClockDoubted: [409, "The clock has leapt. Set it right or, if it is right, run `plimsoll clock accept`."],
  BucketNotEmpty: [409, "The bucket still holds objects, versions or delete markers."],
  DeletionsPaused: [
    409,
    "A restore has paused deletions and closings. When the store is whole and you have copied out the strays that you want, run `plimsoll maintenance resume --all`.",
  ],
  EditConflict: [409, "Somebody else has changed this since you read it. Read it again, and repeat your change."],
  IdempotencyKeyReused: [409, "This Idempotency-Key was first sent with a different request."],
  InvalidBucketState: [409, "The bucket's versioning or Object Lock does not allow this."],
  LeaseLost: [409, "Another process has taken over this job."],
  MonthClosed: [409, "This month is closed, and never changes. Put a credit or a charge on a later month instead."],
  MonthNotEnded: [409, "This month has not ended, so it cannot be closed yet. Months are in UTC."],
  SelfBoostUnavailable: [
    409,
    "This tenant cannot take a boost by itself now. Free some space, or ask for a higher limit.",
  ],
  NothingToBoost: [409, "This account has no limit on its bytes. Boost the one that the refusal named."],
  ObjectLocked: [409, "This would remove versions that Object Lock keeps."],
  OverlappingFolderRule: [409, "Another rule of this bucket matches some of the same folders. Remove it first."],
  OriginalChanged: [409, "This object's original was changed outside Plimsoll. The operator can adopt it again."],
  OriginalMissing: [409, "This object's original was deleted outside Plimsoll. Tell the operator."],
  OffsetMismatch: [409, "Another request has added to this upload. Ask for its offset with HEAD, and send from there."],
  PlanInUse: [409, "This is the fallback plan. Set PLIMSOLL_FALLBACK_PLAN to another first."],
  SlotClosed: [409, "This slot takes no more uploads."],
  StoreDraining: [409, "That store is being drained, so it cannot take a class. Stop its drain first."],
  StoreEmptying: [409, "The store's garbage is still being deleted. Repeat this request."],
  StoreInUse: [409, "The store is still in use. Drain it first."],
  StoreOverlaps: [409, "The location overlaps one that has another owner."],
  StoreUnusable: [409, "The store cannot be used. Check its location and its key."],
  TooManyStores: [409, "There are 32 stores already. Drain one and remove it first."],
  StoreNotMarked: [409, "The store does not hold this deployment's mark."],
  StaleCursor: [
    409,
    "The database was restored or replaced since this cursor was given. Start again without one, and skip the ids that you have.",
  ],
  TenantAlreadyExists: [409, "A tenant of that name already exists."],
  TenantNotEmpty: [409, "The tenant still has buckets. Delete them first."],
  WatchAlreadyExists: [409, "A watch of that name already exists. Give this one another."],
  LinkGone: [410, "This link has been used, has expired or was withdrawn. Each link works only once."],
  MailFailed: [424, "The mail server did not take the mail."],
  SlotGone: [410, "This slot is rejected. Ask for a new one."],
  MissingContentLength: [411, "The length of the body must be declared."],
  PreconditionFailed: [412, "A precondition of the request does not hold."],
  UploadTooLong: [413, "The request goes past the length of its upload."],
  UnsupportedMediaType: [415, "The body has the wrong Content-Type."],
  InvalidRange: [416, "The range lies outside the object."],
  BlobDamaged: [500, "The object's stored bytes are damaged. Upload it again, or ask the operator to restore it."],
  BlobMissing: [500, "The object's bytes are missing from the store. If it was just replaced, try again."],
  InternalError: [500, "Something went wrong in the gateway. Its log has the cause, under this request's id."],
  NotImplemented: [501, "Plimsoll does not implement this."],
  DatabaseUnavailable: [503, "The database did not answer. Try again."],
  ReservationExpired: [503, "The space reserved for this upload was released before it ended. Send it again."],
  SlowDown: [503, "Deleted and replaced data is piling up faster than the store can free it. Try again later."],
  PackingBehind: [503, "Small objects are arriving faster than the store takes them. Try again later."],
  StoreUnavailable: [503, "The object store did not answer. Try again."],
  DiskFull: [507, "The disk that holds the server's database is full. Delete objects, or ask the operator for space."],
} as const;

export type ErrorCode = keyof typeof CATALOGUE;

/** Alternative messages for callers who may not see the account or key that an error describes. */
export interface Redactions {
  /** `object` is a cap on the size of one object, which only a guest is not told. */
  about: { scope: "tenant" | "key" | "object" } | { scope: "bucket" | "folder"; name: string };
  /** Names the account and its limit, but not what it holds. By default, the whole message. */
  limitOnly?: string;
  /** Names no account, limit or key. */
  bare: string;
}

/** Which limit refused a request, in the words of alerts. */
interface QuotaFigures {
  scope: "tenant" | "bucket" | "folder" | "budget";
  limit: string;
  limitValue: number;
  used: number;
  asked: number;
}

interface Extras {
  cause?: unknown;
  /** Headers that the reply must carry. */
  headers?: Record<string, string>;
  /** Further elements of S3's error document. */
  elements?: Record<string, string>;
  /** The limit that refused the request, for /metrics. */
  limit?: string | undefined;
  redactions?: Redactions | undefined;
  /** For the caller. A redacted error has none. */
  figures?: Partial<QuotaFigures> | undefined;
}

/** A message may quote what was sent, and that may be megabytes. */
const MAX_MESSAGE_CHARACTERS = 4000;

const shortened = (message: string) =>
  message.length > MAX_MESSAGE_CHARACTERS ? `${message.slice(0, MAX_MESSAGE_CHARACTERS)}…` : message;

/** An error whose code and message are meant for the caller. Its `cause` is only for the log. */
export class PlimsollError extends Error {
  readonly status: number;
  readonly headers: Record<string, string> | undefined;
  readonly elements: Record<string, string> | undefined;
  readonly limit: string | undefined;
  readonly redactions: Redactions | undefined;
  readonly figures: Partial<QuotaFigures> | undefined;

  constructor(
    readonly code: ErrorCode,
    message: string = CATALOGUE[code][1],
    extras?: Extras,
  ) {
    // Capturing a stack is most of an error's cost, and a refusal needs none. An internal error has one in its `cause`.
    const { stackTraceLimit } = Error;
    if (CATALOGUE[code][0] < 500) Error.stackTraceLimit = 0;
    super(shortened(message), extras);
    Error.stackTraceLimit = stackTraceLimit;
    this.status = CATALOGUE[code][0];
    this.headers = extras?.headers;
    this.elements = extras?.elements;
    this.limit = extras?.limit;
    this.redactions = extras?.redactions;
    this.figures = extras?.figures;
  }

  static from(error: unknown): PlimsollError {
    return error instanceof PlimsollError ? error : new PlimsollError("InternalError", undefined, { cause: error });
  }
}

export const hasCode = (error: unknown, code: string): boolean =>
  error instanceof Error && "code" in error && error.code === code;

/** Whether a file could not be written for want of space. Node has no code for the error of a disk quota. */
export const isOutOfSpace = (error: unknown): boolean =>
  hasCode(error, "ENOSPC") || (error instanceof Error && "errno" in error && error.errno === -constants.errno.EDQUOT);

/** An error's message, followed by those of its causes. */
export function explain(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  // Node reports a refused connection to a name with several addresses as one error without a message.
  if (error instanceof AggregateError && !error.message) return explain(error.errors[0]);
  return error.cause === undefined ? error.message : `${error.message} (${explain(error.cause)})`;
}

/** The code of the deepest cause that has one, such as `ECONNREFUSED` or `AccessDenied`. */
export function codeOf(error: unknown, fallback = "InternalError"): string {
  if (!(error instanceof Error)) return fallback;
  return codeOf(error.cause, "code" in error && typeof error.code === "string" ? error.code : fallback);
}
