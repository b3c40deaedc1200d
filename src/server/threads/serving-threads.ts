// The threads that serve S3 beside the main one, as the main one sees them.
import { once } from "node:events";
import { closeSync } from "node:fs";
import type { Socket } from "node:net";
import type { CoreServices } from "../../api/api.ts";
import type { Invalidations } from "../../base/invalidations.ts";
import type { ThreadMetrics } from "../../base/metrics.ts";
import { Thread } from "../../base/thread.ts";
import type { Http } from "../http.ts";
import { mainApi } from "./main-api.ts";
import type { ServingApi, ServingOrder } from "./serving-thread.ts";

export class ServingThreads {
  /** Those that take connections. */
  readonly ready: Omit<Http, "close">[] = [];
  readonly #threads: Thread<ServingApi>[] = [];
  #stopped: Promise<unknown> | undefined;

  async start(core: CoreServices, invalidations: Invalidations, resumingJobs: string[]): Promise<void> {
    const { settings, db, clock, gate, stores, stopping } = core;
    if (settings.threads === 1) return;
    const { takeDescriptor } = await import("./descriptors.ts");
    const order: ServingOrder = {
      settings,
      resumingJobs,
      publicUrl: core.publicUrl(),
      primaryId: stores.primaryId,
      hasJournal: db.committer.journal !== undefined,
      hasGuard: db.committer.guard !== undefined,
      memory: { clock: clock.memory, invalidations: invalidations.memory, gate: gate.memory },
    };
    for (let count = 1; count < settings.threads; count++)
      this.#threads.push(
        new Thread("server/threads/serving-thread.js", undefined, { local: mainApi(core), gathers: true }),
      );
    const starts = this.#threads.map(async (thread) => {
      await thread.call("start", [order]);
      const serve = (socket: Socket) => {
        const descriptor = takeDescriptor(socket);
        if (descriptor !== undefined)
          void thread.call("serve", [descriptor]).then((isTaken) => isTaken || closeSync(descriptor));
      };
      this.ready.push({ serve, reloadCertificate: () => thread.call("reloadCertificate", []) });
    });
    this.#stopped = once(stopping, "abort")
      .then(() => Promise.allSettled(starts))
      .then(() => Promise.allSettled(this.#threads.map((thread) => thread.call("stop", []))));
    await Promise.all(starts);
  }

  async heldAmong(contentIds: string[]): Promise<string[]> {
    return (await Promise.all(this.#threads.map((thread) => thread.call("heldAmong", [contentIds])))).flat();
  }

  metrics(): Promise<ThreadMetrics[]> {
    return Promise.all(this.#threads.map((thread) => thread.call("metrics", [])));
  }

  /** Resolves when their requests have ended, and their last counts are committed. */
  async close(): Promise<void> {
    await this.#stopped;
    await Promise.all(this.#threads.splice(0).map((thread) => thread.stop()));
  }
}
