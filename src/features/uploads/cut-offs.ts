// A PATCH that was cut off may still be storing what it got. Its client's next request waits for that, or the client
// would be told an offset that is about to move. That request is on a new connection, and so may be on any thread.
import type { Socket } from "node:net";
import { setTimeout } from "node:timers/promises";
import { hashName } from "../../base/name-hash.ts";
import { sharedWords } from "../../base/shared-words.ts";

const POLL_MS = 10;
const ENDINGS = ["end", "error", "close"];

/** How many such requests there are, by a hash of their slot's id. */
const counts = sharedWords("cut-off uploads", 2 ** 16);
const indexOf = (slotId: string) => hashName(slotId) % counts.length;

/** Routes are given it and do not import it, since they load too late for their thread to pass its memory on. */
export const cutOffs = {
  /** Counts `storing` from when its connection ends until it settles. */
  async watch<Result>(slotId: string, socket: Socket, storing: Promise<Result>): Promise<Result> {
    let count = 0;
    const note = () => {
      Atomics.add(counts, indexOf(slotId), 1);
      count += 1;
    };
    if (socket.destroyed) note();
    // Ahead of Node's own listeners, which close the connection and so let the client go on.
    for (const event of ENDINGS) socket.prependListener(event, note);
    try {
      return await storing;
    } finally {
      for (const event of ENDINGS) socket.off(event, note);
      Atomics.sub(counts, indexOf(slotId), count);
    }
  },

  async stored(slotId: string): Promise<void> {
    while (Atomics.load(counts, indexOf(slotId)) > 0) await setTimeout(POLL_MS);
  },
};
