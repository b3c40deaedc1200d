// The quiet tenant. It has a process of its own, so that the flood's clients do not delay it.
import { randomBytes } from "node:crypto";
import { latenciesMs } from "../latency.ts";
import { ask, bodyOf, KiB, sign, type Target } from "../load.ts";

/** The smaller is kept in the database, and the larger in the store. */
const BODIES = [4, 128].map((size) => bodyOf(randomBytes(size * KiB)));

let isOver = false;

/** Each request is repeated on a connection of its own. The reply has the sorted times of each. */
async function time(target: Target): Promise<void> {
  for (const body of BODIES) await ask(target, { method: "PUT", key: `read-${body.md5}`, body });
  const requests = BODIES.flatMap((body) => [
    sign(target, { method: "GET", key: `read-${body.md5}` }),
    sign(target, { method: "PUT", key: `written-${body.md5}`, body }),
  ]);
  isOver = false;
  const timing = Promise.all(requests.map((request) => latenciesMs(target.port, request, () => isOver)));
  process.send?.("begun");
  process.send?.(await timing);
}

process.on("message", (message: Target | "stop") => {
  if (message === "stop") isOver = true;
  else void time(message);
});
