import { once } from "node:events";
import { createServer, IncomingMessage } from "node:http";
import { type AddressInfo, connect } from "node:net";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { PacedMessage } from "../../src/base/paced-message.ts";

const CHUNKS = 60_000;
/** Node reads 64 KiB at a time, and a chunk of one byte takes six. */
const CHUNKS_PER_READ = Math.ceil(2 ** 16 / 6);

/** Sends a body twice on one connection, and returns the most chunks that were parsed in one round of the event loop. */
async function mostInOneRound(Message: typeof IncomingMessage): Promise<number> {
  let [inRound, most] = [0, 0];
  const server = createServer({ IncomingMessage: Message }, (message, response) => {
    let received = "";
    message.on("end", () => response.end(String(received === "a".repeat(CHUNKS))));
    message.on("data", (piece) => {
      if (inRound === 0) setImmediate(() => (inRound = 0));
      inRound += piece.length;
      most = Math.max(most, inRound);
      received += piece;
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());

  const request = (connection: string) =>
    `PUT / HTTP/1.1\r\nhost: a\r\nconnection: ${connection}\r\ntransfer-encoding: chunked\r\n\r\n${"1\r\na\r\n".repeat(CHUNKS)}0\r\n\r\n`;
  const socket = connect((server.address() as AddressInfo).port, "127.0.0.1");
  socket.write(request("keep-alive"));
  await once(socket, "readable");
  socket.write(request("close"));
  expect((await text(socket)).match(/true|false/g)).toEqual(["true", "true"]);
  return most;
}

test("a body in chunks of one byte arrives whole, one read in each round", async () => {
  expect(await mostInOneRound(IncomingMessage)).toBeGreaterThan(2 * CHUNKS_PER_READ);
  expect(await mostInOneRound(PacedMessage)).toBeLessThanOrEqual(CHUNKS_PER_READ + 1000);
});
