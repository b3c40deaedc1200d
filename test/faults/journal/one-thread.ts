// Node's files, compression and threads, made to work on the calling thread. Another thread would answer in its own
// time, which no seed repeats.
import { EventEmitter } from "node:events";
import * as fs from "node:fs";
import type * as zlib from "node:zlib";

/** A handle keeps no descriptor, since a process that crashes never closes it. */
function withDescriptor<Result>(path: string, flags: string, work: (descriptor: number) => Result): Result {
  const descriptor = fs.openSync(path, flags);
  try {
    return work(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}

type Span = [offset: number, length: number, position: number];

export const files = {
  rm: async (path: string, options: fs.RmOptions) => fs.rmSync(path, options),
  rename: async (fromPath: string, toPath: string) => fs.renameSync(fromPath, toPath),
  writeFile: async (...args: Parameters<typeof fs.writeFileSync>) => fs.writeFileSync(...args),
  open: async (path: string, flags = "r") =>
    withDescriptor(path, flags, () => ({
      stat: async () => fs.statSync(path),
      read: async (buffer: Buffer, ...span: Span) =>
        withDescriptor(path, "r", (file) => ({ buffer, bytesRead: fs.readSync(file, buffer, ...span) })),
      write: async (buffer: Buffer, ...span: Span) =>
        withDescriptor(path, "r+", (file) => ({ bytesWritten: fs.writeSync(file, buffer, ...span) })),
      sync: async () => {},
      close: async () => {},
    })),
};

export function zlibFrom(original: typeof zlib) {
  const withCallback =
    (work: typeof zlib.gzipSync) =>
    (bytes: Buffer, options: zlib.ZlibOptions, done: (error: null, result: Buffer) => void) =>
      done(null, work(bytes, options));
  return { ...original, gzip: withCallback(original.gzipSync), gunzip: withCallback(original.gunzipSync) };
}

/** A message begins with the id of its call. */
type Messages = [[id: number]];
const callers = new Map<number, Worker>();

/** The port of the thread that copies databases. */
const parentPort = Object.assign(new EventEmitter(), {
  postMessage(answers: Messages) {
    const [[id]] = answers;
    callers.get(id)?.emit("message", answers);
    callers.delete(id);
  },
});

class Worker extends EventEmitter {
  constructor(path: string) {
    super();
    if (!path.endsWith("copy-thread.js")) throw new Error("The simulation has reached code that starts a thread.");
  }

  postMessage(calls: Messages): void {
    callers.set(calls[0][0], this);
    parentPort.emit("message", calls);
  }

  ref(): void {}

  unref(): void {}

  async terminate(): Promise<void> {}
}

export const threads = { parentPort, Worker };
