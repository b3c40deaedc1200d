// Stands between a gateway and PostgreSQL, and breaks the connection at a chosen COMMIT.
import { hash } from "node:crypto";
import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";
import { onTestFinished } from "vitest";

/** The name under which the gateway prepares it. */
const COMMIT = hash("sha1", "commit");

/** In the last, PostgreSQL is not told that the connection has gone, as when a network or a host fails. */
export const LOSSES = ["the COMMIT", "the reply to COMMIT", "the COMMIT and no word of it"] as const;
type Loss = (typeof LOSSES)[number];

export async function startPostgresProxy(databaseUrl: string) {
  const url = new URL(databaseUrl);
  const port = Number(url.port);
  let plot: { loss: Loss; mention: string } | undefined;

  const server = createServer({ noDelay: true }, (gateway) => {
    const postgres = connect({ port, host: "127.0.0.1", noDelay: true });
    let loss: Loss | undefined;
    const cut = () => {
      gateway.destroy();
      if (loss !== "the COMMIT and no word of it") postgres.destroy();
    };
    for (const socket of [gateway, postgres]) socket.on("error", cut).on("close", cut);
    let sinceLastCommit = "";
    postgres.on("data", (bytes) => (loss ? cut() : gateway.write(bytes)));
    gateway.on("data", (bytes) => {
      sinceLastCommit += bytes.toString("latin1");
      if (bytes.includes(COMMIT)) {
        if (plot && sinceLastCommit.includes(plot.mention)) {
          loss = plot.loss;
          plot = undefined;
          if (loss !== "the reply to COMMIT") return cut();
        }
        sinceLastCommit = "";
      }
      postgres.write(bytes);
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  url.port = String((server.address() as AddressInfo).port);

  return {
    url: url.href,
    /** Breaks the next transaction that mentions some text. */
    lose(loss: Loss, mention: string) {
      plot = { loss, mention };
    },
  };
}
