// Stands between a gateway and PostgreSQL, and breaks the connection at a chosen COMMIT.
import { hash } from "node:crypto";
import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";
import { onTestFinished } from "vitest";

/** The name under which the gateway prepares it. */
const COMMIT = hash("sha1", "commit");

export type Loss = "the COMMIT" | "the reply to COMMIT";

export async function startPostgresProxy(databaseUrl: string) {
  const url = new URL(databaseUrl);
  const port = Number(url.port);
  let plot: { loss: Loss; mention: string; spared: number } | undefined;

  const server = createServer({ noDelay: true }, (gateway) => {
    const postgres = connect({ port, host: "127.0.0.1", noDelay: true });
    const cut = () => {
      gateway.destroy();
      postgres.destroy();
    };
    for (const socket of [gateway, postgres]) socket.on("error", cut).on("close", cut);
    let sinceLastCommit = "";
    let cutsAtReply = false;
    postgres.on("data", (bytes) => (cutsAtReply ? cut() : gateway.write(bytes)));
    gateway.on("data", (bytes) => {
      sinceLastCommit += bytes.toString("latin1");
      if (bytes.includes(COMMIT)) {
        if (plot && sinceLastCommit.includes(plot.mention) && plot.spared-- === 0) {
          if (plot.loss === "the COMMIT") return cut();
          cutsAtReply = true;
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
    /** Of the transactions that mention some text, spares a number and breaks the next. */
    lose(loss: Loss, mention: string, spared: number) {
      plot = { loss, mention, spared };
    },
  };
}
