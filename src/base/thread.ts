import { writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename } from "node:path";
import { type MessagePort, parentPort, type ResourceLimits, Worker } from "node:worker_threads";
import { Channel, type ChannelOptions, type Functions } from "./channel.ts";

/** How long a released thread waits for its next user, before it ends and gives back its memory. */
const IDLE_MS = 10_000;

/** Threads that have been released. They do not keep the process alive. */
const idleWorkers = new Map<Worker, { module: string; expiry: NodeJS.Timeout }>();

function takeIdle(module: string): Worker | undefined {
  const [worker, idle] = [...idleWorkers].findLast(([, idle]) => idle.module === module) ?? [];
  clearTimeout(idle?.expiry);
  if (worker) idleWorkers.delete(worker);
  return worker;
}

function keepIdle(module: string, worker: Worker): void {
  worker.unref();
  const expiry = setTimeout(() => idleWorkers.delete(worker) && void worker.terminate(), IDLE_MS).unref();
  idleWorkers.set(worker, { module, expiry });
}

/** A worker thread, called as functions. An error that it does not catch ends the process. */
export class Thread<Api extends Functions> extends Channel<Api> {
  #worker: Worker | undefined;

  /** `module` is a path under `dist`, since Node starts a thread only from JavaScript. */
  constructor(
    private readonly module: string,
    workerData?: unknown,
    { resourceLimits = {}, ...options }: ChannelOptions & { resourceLimits?: ResourceLimits } = {},
  ) {
    const worker =
      takeIdle(module) ??
      new Worker(createRequire(import.meta.url).resolve(`#dist/${module}`), { workerData, resourceLimits });
    super(worker, options);
    this.#worker = worker;
    worker.ref();
  }

  async stop(): Promise<void> {
    await this.#worker?.terminate();
  }

  /**
   * Instead of `stop`, leaves the thread to the next `Thread` of its module, which then loads and compiles nothing.
   * The module must take no `workerData`, and keep nothing of this user's. Later calls reach no thread.
   */
  release(): void {
    this.disconnect();
    if (this.#worker) keepIdle(this.module, this.#worker);
    this.#worker = undefined;
  }
}

/** The other end of a `Thread`. It can call the functions that the `Thread` was given. */
export function answerCalls<Parent extends Functions>(local: Functions, options?: ChannelOptions): Channel<Parent> {
  nameThread(basename(process.argv[1] ?? "", "-thread.js"));
  return new Channel(parentPort as MessagePort, { ...options, local });
}

/** On Linux, `top -H` and the benchmarks then tell the threads apart. */
function nameThread(name: string): void {
  try {
    writeFileSync("/proc/thread-self/comm", name);
  } catch {}
}
