import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { pipeline } from "node:stream/promises";
import { Signer, UNSIGNED_PAYLOAD } from "../../src/base/sigv4.ts";
import { figure, printTable } from "../compare.ts";
import { secondsOf } from "../latency.ts";
import { BUCKET, MiB } from "../load.ts";
import { startPlimsoll } from "../targets.ts";

const SIZE_MIB = 5 * 1024;

/** The server's peak memory through the largest single upload, and its download. */
export async function memory(): Promise<void> {
  const { port, credentials, peakMemoryBytes } = await startPlimsoll("Plimsoll");
  const path = `/${BUCKET}/large`;
  const open = (method: string, given: Record<string, string>) => {
    const headers = new Signer(credentials, "us-east-1").headers(
      { method, path, query: [], payloadHash: UNSIGNED_PAYLOAD },
      { ...given, host: `127.0.0.1:${port}` },
      Date.now(),
    );
    const outgoing = request({ host: "127.0.0.1", port, method, path, headers, agent: false });
    return { outgoing, reply: once(outgoing, "response").then(([reply]) => reply as IncomingMessage) };
  };
  const rows = [["At rest", "", figure((await peakMemoryBytes()) / MiB)]];
  const timed = async (step: string, work: () => Promise<void>) => {
    console.error(`  ${step}`);
    const seconds = await secondsOf(work);
    rows.push([step, figure(SIZE_MIB / seconds), figure((await peakMemoryBytes()) / MiB)]);
  };

  const [sent, received] = [createHash("sha1"), createHash("sha1")];
  await timed("5 GiB PUT", async () => {
    const { outgoing, reply } = open("PUT", { "content-length": String(SIZE_MIB * MiB) });
    // Each block starts one byte further on, so that blocks out of order would show.
    const noise = randomBytes(MiB + SIZE_MIB);
    await pipeline(function* () {
      for (let index = 0; index < SIZE_MIB; index++) {
        const block = noise.subarray(index, index + MiB);
        sent.update(block);
        yield block;
      }
    }, outgoing);
    if ((await reply).resume().statusCode !== 200) throw new Error("The upload was refused.");
  });
  await timed("5 GiB GET", async () => {
    const { outgoing, reply } = open("GET", {});
    outgoing.end();
    for await (const chunk of await reply) received.update(chunk);
    if (!received.digest().equals(sent.digest())) throw new Error("The download differs from the upload.");
  });
  printTable(["Step", "MiB a second", "Peak resident MiB so far"], rows);
}
