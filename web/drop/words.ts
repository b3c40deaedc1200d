// What the page says, to someone who has never heard of a grant or a slot.
import { Failure, type Kind } from "./holder.ts";

export interface Explanation {
  message: string;
  mayRetry?: boolean;
  /** The link is of no more use. */
  isFinal?: boolean;
}

const ENDED = { message: "This link has expired or been withdrawn. Ask for a new one.", isFinal: true };
const NO_ROOM = {
  message: "The recipient has no room for this file, or no uploads left this month. Let them know.",
  mayRetry: true,
};
const UNKNOWN = { message: "Something went wrong. Try again, or tell whoever gave you this link.", mayRetry: true };

const EXPLANATIONS: Record<string, Explanation> = {
  Unauthorized: { message: "This link is not valid. Check that you copied all of it.", isFinal: true },
  GrantEnded: ENDED,
  NoSuchBucket: ENDED,
  "grant-revoked": ENDED,
  "bucket-deleted": ENDED,
  QuotaExceeded: NO_ROOM,
  "quota-exceeded": NO_ROOM,
  GrantExhausted: { message: "This link has too little left for this file. Ask for a new one." },
  KindNotGranted: { message: "This link does not take this kind of file." },
  KeyTooLongError: { message: "This file's name is too long. Rename it, and choose it again." },
  TenantSuspended: { message: "The recipient cannot receive files at present. Let them know.", mayRetry: true },
  TooLarge: { message: "This file is too large: one may have at most 5.3 GB. Split it." },
  Unreadable: { message: "This could not be read. If it is a folder, send the files in it." },
  Network: { message: "The server could not be reached. Check your connection, and try again.", mayRetry: true },
  NotArrived: { message: "The file did not get through. Check your connection, and try again.", mayRetry: true },
  Unavailable: { message: "The server is busy. Try again in a minute.", mayRetry: true },
  expired: { message: "This upload took too long. Try again.", mayRetry: true },
};

export const USED_UP = "This link has taken all that it can. To send more, ask for a new one.";

export const explain = (error: unknown): Explanation =>
  (error instanceof Failure && EXPLANATIONS[error.code]) || UNKNOWN;

const UNITS = ["kB", "MB", "GB", "TB", "PB"];

/** Rounded down, so that the page never promises more room than there is. */
export function formatSize(bytes: number): string {
  if (bytes < 1000) return bytes === 1 ? "1 byte" : `${bytes} bytes`;
  const power = Math.floor((String(bytes).length - 1) / 3);
  return `${Math.floor(bytes / (1000 ** power / 10)) / 10} ${UNITS[power - 1]}`;
}

const KIND_NAMES: Record<Kind, string> = { image: "images", audio: "audio", video: "video", file: "other files" };

export function formatKinds(kinds: Kind[]): string {
  const names = [...new Set(kinds)].map((kind) => KIND_NAMES[kind]);
  if (names.length === Object.keys(KIND_NAMES).length) return "any file";
  return names.join() === KIND_NAMES.file ? "any but media" : names.join(", ");
}

export const formatTime = (time: string): string =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
