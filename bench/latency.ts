import { setTimeout as wait } from "node:timers/promises";
import { Connection, type Request } from "./connection.ts";

const PAUSE_MS = 2;

export async function secondsOf(work: () => Promise<unknown>): Promise<number> {
  const beganMs = performance.now();
  await work();
  return (performance.now() - beganMs) / 1000;
}

/** Does `work` some times in a row, and returns how long each took, sorted. */
export async function roundsMs(count: number, work: () => Promise<unknown>): Promise<number[]> {
  const timesMs: number[] = [];
  while (timesMs.length < count) timesMs.push(1000 * (await secondsOf(work)));
  return timesMs.sort((a, b) => a - b);
}

/** Sends one request again and again until `isOver`, and returns how long each took, sorted. */
export async function latenciesMs(
  port: number,
  request: Request,
  isOver: (sent: number) => boolean,
): Promise<number[]> {
  const connection = new Connection(port);
  const timesMs: number[] = [];
  do {
    const beganMs = performance.now();
    const { status } = await connection.send(request);
    if (status !== 200) throw new Error(`A timed request got a ${status}.`);
    timesMs.push(performance.now() - beganMs);
    await wait(PAUSE_MS);
  } while (!isOver(timesMs.length));
  connection.close();
  return timesMs.sort((a, b) => a - b);
}

export const percentile = (sorted: number[], share: number): number =>
  sorted[Math.min(sorted.length - 1, Math.floor(share * sorted.length))] ?? Number.NaN;

/** Times `work`, and a request that is repeated beside it. */
export async function timeBeside(port: number, request: Request, work: () => Promise<unknown>) {
  let isOver = false;
  const beside = latenciesMs(port, request, () => isOver);
  const seconds = await secondsOf(work);
  isOver = true;
  return { seconds, timesMs: await beside };
}
