import { readFile } from "node:fs/promises";
import { Agent as HttpsAgent } from "node:https";
import { basename, join } from "node:path";
import { Agent, getGlobalDispatcher, setGlobalDispatcher } from "undici";
import { onTestFinished } from "vitest";
import { findProgram } from "./programs.ts";
import { programAt } from "./run.ts";

/** A new self-signed certificate for 127.0.0.1 or another subject, under the names of the settings that take it. */
export async function newCertificate(subject = "IP:127.0.0.1") {
  const openssl = await programAt([findProgram("openssl")!]);
  const [tlsCert, tlsKey] = [join(openssl.home, "cert.pem"), join(openssl.home, "key.pem")];
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2";
  const names = ["-subj", `/CN=${basename(openssl.home)}`, "-addext", `subjectAltName=${subject}`];
  await openssl(...request.split(" "), ...names, "-out", tlsCert, "-keyout", tlsKey);
  return { tlsCert, tlsKey };
}

export type Certificate = Awaited<ReturnType<typeof newCertificate>>;

/** Makes `fetch` trust this certificate until the test ends. Returns the settings that make the AWS SDK trust it. */
export async function trust({ tlsCert }: Certificate) {
  const ca = await readFile(tlsCert);
  const before = getGlobalDispatcher();
  setGlobalDispatcher(new Agent({ connect: { ca } }));
  onTestFinished(() => setGlobalDispatcher(before));
  return { requestHandler: { httpsAgent: new HttpsAgent({ ca, keepAlive: true }) } };
}
