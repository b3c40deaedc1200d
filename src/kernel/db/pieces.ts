// A copy of the embedded database in a store: some gzipped pieces, since one PUT takes only 5 GiB, and then a manifest.
import { open } from "node:fs/promises";
import { promisify } from "node:util";
import { gunzip, gzip } from "node:zlib";
import { crc32 } from "@node-rs/crc32";
import pMap from "p-map";
import type { Progress } from "../../base/progress.ts";
import type { StoreFolder } from "../store-folder.ts";

const PIECE_BYTES = 8 * 2 ** 20;
/** Leaves the rest of Node's pool of four threads to the requests being served. */
const PARALLEL_PIECES = 2;
const ZLIB_CHUNK_BYTES = 2 ** 20;

export interface Pieces {
  sizeBytes: number;
  pieceBytes: number;
}

type Report = (progress: Progress) => void;
/** Makes the error for a key that cannot be used. */
export type Blame = (key: string, how: "is missing" | "is damaged") => Error;

const sumOf = (manifest: object) => crc32(JSON.stringify(manifest));

export const manifestKey = (name: string): string => `${name}.json`;
const pieceKey = (name: string, index: number) => `${name}.${String(index).padStart(6, "0")}.gz`;

/** Sends a file's pieces, and returns the function that makes the copy whole by writing its manifest. */
export async function sendPieces(folder: StoreFolder, name: string, path: string, report: Report) {
  const file = await open(path);
  const pieces: Pieces = { sizeBytes: (await file.stat()).size, pieceBytes: PIECE_BYTES };
  await eachPiece(pieces, "bytes sent", report, async (index, startByte, sizeBytes) => {
    const { bytesRead, buffer } = await file.read(Buffer.allocUnsafe(sizeBytes), 0, sizeBytes, startByte);
    if (bytesRead < sizeBytes) throw new Error(`${path} was cut short while it was being sent.`);
    await folder.put(pieceKey(name, index), await promisify(gzip)(buffer, { level: 1, chunkSize: ZLIB_CHUNK_BYTES }));
  }).finally(() => file.close());
  return async <About extends object>(about: About): Promise<About & Pieces> => {
    const manifest = { ...about, ...pieces };
    await folder.put(
      manifestKey(name),
      Buffer.from(`${JSON.stringify({ ...manifest, crc32: sumOf(manifest) }, null, 2)}\n`),
    );
    return manifest;
  };
}

/** A wrong size or position would rebuild a wrong database. The backups of 0.2.0 have no checksum. */
export async function readManifest<About>(
  folder: StoreFolder,
  name: string,
  blame: Blame,
  { needsSum = false } = {},
): Promise<About & Pieces> {
  const bytes = await folder.read(manifestKey(name));
  if (!bytes) throw blame(manifestKey(name), "is missing");
  try {
    const { crc32: sum, ...manifest } = JSON.parse(bytes.toString());
    const hasSizes = [manifest.sizeBytes, manifest.pieceBytes].every((size) => Number.isSafeInteger(size) && size > 0);
    if (hasSizes && (sum === undefined ? !needsSum : sum === sumOf(manifest))) return manifest;
  } catch {
    // It is not JSON.
  }
  throw blame(manifestKey(name), "is damaged");
}

/** `path` must not exist. */
export async function fetchPieces(folder: StoreFolder, name: string, path: string, report: Report, blame: Blame) {
  const pieces = await readManifest(folder, name, blame);
  const file = await open(path, "wx", 0o600);
  try {
    await eachPiece(pieces, "bytes fetched", report, async (index, startByte, sizeBytes) => {
      const key = pieceKey(name, index);
      const packed = await folder.read(key, true);
      if (!packed) throw blame(key, "is missing");
      // gzip's own checksum covers the piece.
      const options = { maxOutputLength: sizeBytes, chunkSize: ZLIB_CHUNK_BYTES };
      const bytes = await promisify(gunzip)(packed, options).catch(() => {});
      if (bytes?.length !== sizeBytes) throw blame(key, "is damaged");
      for (let done = 0; done < sizeBytes; )
        done += (await file.write(bytes, done, sizeBytes - done, startByte + done)).bytesWritten;
    });
    await file.sync();
  } finally {
    await file.close();
  }
}

async function eachPiece(
  { sizeBytes: total, pieceBytes }: Pieces,
  step: string,
  report: Report,
  work: (index: number, startByte: number, sizeBytes: number) => Promise<void>,
): Promise<void> {
  let done = 0;
  const workOn = async (index: number) => {
    const sizeBytes = Math.min(pieceBytes, total - index * pieceBytes);
    await work(index, index * pieceBytes, sizeBytes);
    done += sizeBytes;
    report({ step, done, total });
  };
  await pMap(Array(Math.ceil(total / pieceBytes)).keys(), workOn, { concurrency: PARALLEL_PIECES });
}
