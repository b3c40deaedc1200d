export const MINUTE_MS = 60_000;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;

/** Whole UTC days since 1970. */
export const dayOf = (atMs: number): number => Math.floor(atMs / DAY_MS);

export const formatDay = (day: number): string => new Date(day * DAY_MS).toISOString().slice(0, 10);

export const nextMidnightMs = (atMs: number): number => (dayOf(atMs) + 1) * DAY_MS;

/** Whole UTC months since 1970. */
export function monthOf(atMs: number): number {
  const date = new Date(atMs);
  return (date.getUTCFullYear() - 1970) * 12 + date.getUTCMonth();
}

export const startOfMonthMs = (month: number): number => Date.UTC(1970, month);

export const formatMonth = (month: number): string => new Date(startOfMonthMs(month)).toISOString().slice(0, 7);

let lastMinute = { startMs: 0, text: "1970-01-01T00:00:" };

/** A listing has a thousand times, many of the same minute, and a `Date` is slow to format. */
export function rfc3339(atMs: number): string {
  const startMs = Math.floor(atMs / MINUTE_MS) * MINUTE_MS;
  if (startMs !== lastMinute.startMs)
    lastMinute = { startMs, text: new Date(startMs).toISOString().slice(0, -"00.000Z".length) };
  const digits = String(Math.floor(atMs - startMs)).padStart(5, "0");
  return `${lastMinute.text}${digits.slice(0, 2)}.${digits.slice(2)}Z`;
}
