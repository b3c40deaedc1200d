// S3's own limits, which hold however an object comes in.
export const MAX_KEY_BYTES = 1024;
export const MAX_UPLOAD_BYTES = 5 * 2 ** 30;
export const MAX_OBJECT_BYTES = 5 * 2 ** 40;

/** Of a bucket's default retention. */
export const MAX_RETENTION_YEARS = 100;
export const MAX_RETENTION_DAYS = 365 * MAX_RETENTION_YEARS;

/** Every command at a key loads all that is unfinished there, so each kind is bounded. Slots count as reservations. */
export const MAX_UPLOADS_PER_KEY = 1000;
export const MAX_RESERVATIONS_PER_KEY = 2500;
/** A change of versioning revises the credit of every unfinished write that has some, in one command. */
export const MAX_REVISED_CREDITS = 1000;
