import { createRequire } from "node:module";
import { parentPort, type TransferListItem, Worker } from "node:worker_threads";
import { type ErrorCode, explain, PlimsollError } from "./errors.ts";

// biome-ignore lint/suspicious/noExplicitAny: each thread narrows this to its own functions
type Functions = Record<string, (...args: any[]) => unknown>;
type Call = { id: number; name: string; args: unknown[] };
type Answer = { id: number; value?: unknown; error?: { code: ErrorCode | undefined; message: string } };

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
  worker.removeAllListeners("message").unref();
  const expiry = setTimeout(() => idleWorkers.delete(worker) && void worker.terminate(), IDLE_MS).unref();
  idleWorkers.set(worker, { module, expiry });
}

/** It counts for all threads, so a late answer to a thread's last user matches no call of its next. */
let lastId = 0;

/** A worker thread, called as functions. An error that it does not catch ends the process. */
export class Thread<Api extends Functions> {
  #worker: Worker | undefined;
  readonly #calls = new Map<number, { resolve(value: unknown): void; reject(error: Error): void }>();

  /** `module` is a path under `dist`, since Node starts a thread only from JavaScript. */
  constructor(
    private readonly module: string,
    workerData?: unknown,
  ) {
    this.#worker =
      takeIdle(module) ?? new Worker(createRequire(import.meta.url).resolve(`#dist/${module}`), { workerData });
    this.#worker.ref();
    this.#worker.on("message", ({ id, value, error }: Answer) => {
      const call = this.#calls.get(id);
      this.#calls.delete(id);
      if (!error) call?.resolve(value);
      else call?.reject(error.code ? new PlimsollError(error.code, error.message) : new Error(error.message));
    });
  }

  call<Name extends keyof Api & string>(name: Name, args: Parameters<Api[Name]>, transfer?: TransferListItem[]) {
    return new Promise((resolve, reject) => {
      const id = ++lastId;
      this.#calls.set(id, { resolve, reject });
      this.#worker?.postMessage({ id, name, args } satisfies Call, transfer);
    }) as Promise<Awaited<ReturnType<Api[Name]>>>;
  }

  async stop(): Promise<void> {
    await this.#worker?.terminate();
  }

  /**
   * Instead of `stop`, leaves the thread to the next `Thread` of its module, which then loads and compiles nothing.
   * The module must take no `workerData`, and keep nothing of this user's. Later calls reach no thread.
   */
  release(): void {
    if (this.#worker) keepIdle(this.module, this.#worker);
    this.#worker = undefined;
  }
}

/** The other end of a `Thread`. An ArrayBuffer that a function returns is moved, not copied. */
export function answerCalls(api: Functions): void {
  const port = parentPort;
  port?.on("message", async ({ id, name, args }: Call) => {
    try {
      const value = await api[name]?.(...args);
      port.postMessage({ id, value } satisfies Answer, value instanceof ArrayBuffer ? [value] : []);
    } catch (error) {
      const code = error instanceof PlimsollError ? error.code : undefined;
      port.postMessage({ id, error: { code, message: explain(error) } } satisfies Answer);
    }
  });
}
