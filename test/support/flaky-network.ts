// Stands between a browser and a gateway, as a connection that fails in the middle of an upload does.
import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { onTestFinished } from "vitest";

export async function startFlakyNetwork() {
  const sockets = new Set<Socket>();
  let port = 0;
  let passedBytes = 0;
  let stall: { atBytes: number; resolve(cut: () => void): void } | undefined;

  let isDown = false;
  /** Later bytes wait until the gateway has seen each broken connection end, as a client's pause before a retry lets it. */
  let ended: Promise<unknown> = Promise.resolve();

  /** Chromium sends a request again by itself if a reused connection breaks, so the next one must break too. */
  function cut() {
    isDown = true;
    for (const socket of sockets) socket.destroy();
  }

  const server = createServer({ noDelay: true }, (browser) => {
    const gateway = connect({ port, host: "127.0.0.1", noDelay: true });
    let isStalled = false;
    sockets.add(browser);
    gateway.on("error", () => browser.destroy()).pipe(browser);
    const closed = new Promise((resolve) => gateway.once("close", resolve));
    browser
      .on("error", () => {})
      .on("close", () => {
        ended = ended.then(() => gateway.end().resume() && closed);
      });
    browser.on("data", (bytes: Buffer) => {
      if (isDown) browser.destroy();
      isDown = false;
      if (isStalled || browser.destroyed) return;
      const passed = bytes.subarray(0, (stall?.atBytes ?? Infinity) - passedBytes);
      passedBytes += passed.length;
      void ended.then(() => gateway.write(passed));
      if (passedBytes !== stall?.atBytes) return;
      isStalled = true;
      stall.resolve(cut);
      stall = undefined;
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });

  return {
    /** For the gateway's `publicUrl`. */
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    leadTo(s3Url: string) {
      port = Number(new URL(s3Url).port);
    },
    /** All that browsers have got through. */
    passedBytes: () => passedBytes,
    /** Lets this much more through. The connection that sends the last byte then passes nothing, and can be cut. */
    stallAfter: (bytes: number) =>
      new Promise<() => void>((resolve) => {
        stall = { atBytes: passedBytes + bytes, resolve };
      }),
  };
}
