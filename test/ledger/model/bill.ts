// Usage rows the slow way: keep every level and every request, and add them up at the end.
import { sum } from "./world.ts";

export const DAY_MS = 86_400_000;

export interface Note {
  bucketId: string;
  storageClass: string;
  atMs: number;
}
/** The level from `atMs` until the next one. */
export type Level = Note & { bytes: number; objects: number };
export type Request = Note & {
  writeRequests?: number;
  readRequests?: number;
  bytesIn?: number;
  bytesOut?: number;
  kind?: string;
};

export const rowId = (day: number, { bucketId, storageClass }: Omit<Note, "atMs">) =>
  `${day} ${bucketId} ${storageClass}`;

function dayRow(levels: Level[], requests: Request[], day: number) {
  const [startMs, endMs] = [day * DAY_MS, (day + 1) * DAY_MS];
  const isToday = ({ atMs }: Note) => atMs >= startMs && atMs < endMs;
  const opening = { bytes: 0, objects: 0, ...levels.findLast(({ atMs }) => atMs < startMs), atMs: startMs };
  const steps = [opening, ...levels.filter(isToday)];
  const integral = (of: "bytes" | "objects") =>
    steps.reduce(
      (area, step, index) => area + BigInt(step[of]) * BigInt((steps[index + 1]?.atMs ?? endMs) - step.atMs),
      0n,
    );
  const today = requests.filter(isToday);
  const uploadsByKind: Record<string, number> = {};
  for (const { kind } of today) if (kind) uploadsByKind[kind] = (uploadsByKind[kind] ?? 0) + 1;
  return {
    byteSeconds: String(integral("bytes") / 1000n),
    objectCountAvg: Number((integral("objects") * 1_000_000n) / BigInt(DAY_MS)) / 1_000_000,
    objectCountMax: Math.max(...steps.map((step) => step.objects)),
    storedBytesDelta: steps.at(-1)!.bytes - opening.bytes,
    closingBytes: steps.at(-1)!.bytes,
    uploadsByKind,
    writeRequests: sum(today, (request) => request.writeRequests ?? 0),
    readRequests: sum(today, (request) => request.readRequests ?? 0),
    bytesIn: sum(today, (request) => request.bytesIn ?? 0),
    bytesOut: sum(today, (request) => request.bytesOut ?? 0),
  };
}

/** The rows of all days up to `lastDay`, by `rowId`. A day with no bytes and no activity has none. */
export function bill(levels: Level[], requests: Request[], lastDay: number) {
  const rows: Record<string, ReturnType<typeof dayRow>> = {};
  const notes = [...levels, ...requests];
  const firstDay = Math.floor(Math.min(...notes.map((note) => note.atMs)) / DAY_MS);
  for (const meter of new Map(notes.map((note) => [rowId(0, note), note])).values()) {
    const isOfMeter = (note: Note) => rowId(0, note) === rowId(0, meter);
    const [itsLevels, itsRequests] = [levels.filter(isOfMeter), requests.filter(isOfMeter)];
    for (let day = firstDay; day <= lastDay; day++) {
      const row = dayRow(itsLevels, itsRequests, day);
      if (row.closingBytes || row.storedBytesDelta || row.writeRequests || row.readRequests || row.bytesOut)
        rows[rowId(day, meter)] = row;
    }
  }
  return rows;
}
