// The scheduler gives a tenant one turn at a time, so a pass that was part of its turn would let one slow endpoint
// hold up its others. A pass therefore runs on by itself, and its tenant's turns only look in on it.
import { setTimeout as wait } from "node:timers/promises";
import { explain } from "../../base/errors.ts";
import type { Turn } from "../../kernel/jobs/job.ts";
import { listWebhooks } from "../alerts/sinks.ts";
import { Pass } from "./pass.ts";
import { listQueues } from "./queries.ts";

const MAX_PASSES = 32;
const MAX_TURN_MS = 200;

/** The passes that this process has under way. */
export class Passes {
  readonly #running = new Map<string, Promise<void>>();

  /** Starts a pass for each of a tenant's targets that has none, and waits a little for them to end. */
  async attend(turn: Turn, targets: string[]): Promise<void> {
    const passes = targets.map(
      (target) => this.#passOf(turn, target) ?? Promise.race(this.#running.values()).catch(() => {}),
    );
    const ended = Promise.all(passes);
    await Promise.race([ended, wait(MAX_TURN_MS, undefined, { ref: false })]);
    // A stop cuts the requests off, and what was taken until then must still be recorded.
    if (turn.stopping.aborted) await ended;
  }

  /** Undefined if too many are under way to start another. */
  #passOf(turn: Turn, target: string): Promise<void> | undefined {
    const id = `${turn.tenantId}/${target}`;
    if (!this.#running.has(id) && this.#running.size < MAX_PASSES) {
      const pass = passIfDue(turn, target).finally(() => this.#running.delete(id));
      pass.catch((error) => turn.log.warn({ target, cause: explain(error) }, "sending events was interrupted"));
      this.#running.set(id, pass);
    }
    return this.#running.get(id);
  }
}

/** The queue is read again, since an earlier pass may have ended, and postponed it, after the turn had read it. */
async function passIfDue(turn: Turn, target: string): Promise<void> {
  const { reader, tenantId, nowMs } = turn;
  const [queues, webhooks] = await Promise.all([listQueues(reader, tenantId), listWebhooks(reader, tenantId)]);
  const queue = queues.find((each) => each.target === target);
  const webhook = webhooks.find(({ name }) => name === target);
  if (queue && (!webhook || queue.retryAtMs <= nowMs)) await new Pass(turn, queue).run(webhook);
}
