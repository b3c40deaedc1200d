// Accepts connections, and deals them out to the threads that speak HTTP.
import { once } from "node:events";
import { type AddressInfo, createServer, type Server } from "node:net";
import { explain, hasCode } from "../base/errors.ts";
import type { Address } from "../base/setting-values.ts";
import { flagOf, type Settings } from "../base/settings.ts";
import { allowsHalfOpen, type Handler, type Http, type ListenSetting, openHttp, type Signals } from "./http.ts";

const BACKLOG = 4096;

export interface Listener extends Omit<Http, "serve"> {
  url: string;
}

/** `others` is read at each connection, since other threads join once they have started. */
export async function listen(
  settings: Settings,
  setting: ListenSetting,
  signals: Signals,
  handle: Handler,
  others: Omit<Http, "close">[] = [],
): Promise<Listener> {
  const wanted = settings[setting];
  if (!wanted) throw new Error(`${flagOf(setting)} is not set.`);
  const own = await openHttp(settings, setting, signals, handle);
  let accepted = 0;
  // In turn, and not by the fewest open connections, which says little when most of them are idle.
  const server = createServer(
    { pauseOnConnect: true, noDelay: true, allowHalfOpen: allowsHalfOpen(settings) },
    (socket) => (others[accepted++ % (others.length + 1)] ?? own).serve(socket),
  );
  await bind(server, wanted, setting);
  // Every listener stops accepting at once, so that none takes new requests while another is waited for.
  signals.stopping.addEventListener("abort", () => server.close());

  const { address, family, port } = server.address() as AddressInfo;
  const host = address === "0.0.0.0" || address === "::" ? "127.0.0.1" : family === "IPv6" ? `[${address}]` : address;
  return {
    url: `${settings.tlsCert ? "https" : "http"}://${host}:${port}`,
    reloadCertificate: async () => void (await Promise.all([own, ...others].map((http) => http.reloadCertificate()))),
    close: own.close,
  };
}

/** Throws as a start would, if an address is taken or the certificate cannot be used. */
export async function checkListeners(settings: Settings): Promise<void> {
  const names: ListenSetting[] = settings.workers.includes("gateway")
    ? ["listen", "adminListen", "portalListen"]
    : ["adminListen"];
  for (const name of names.filter((name) => settings[name])) {
    const done = new AbortController();
    const signals = { stopping: done.signal, overdue: done.signal };
    const listener = await listen(settings, name, signals, async (_, response) => void response.destroy());
    done.abort();
    await listener.close();
  }
}

async function bind(server: Server, { host, port }: Address, setting: string): Promise<void> {
  try {
    await once(server.listen({ host, port, backlog: BACKLOG }), "listening");
  } catch (error) {
    const reason = hasCode(error, "EADDRINUSE") ? "it is in use" : explain(error);
    throw new Error(`Cannot listen on ${host}:${port}: ${reason}. Choose another address with ${flagOf(setting)}.`);
  }
}
