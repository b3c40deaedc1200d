// Function calls between two threads, in either direction.
import type { TransferListItem } from "node:worker_threads";
import { codeOf, explain, PlimsollError } from "./errors.ts";

// biome-ignore lint/suspicious/noExplicitAny: each thread narrows this to its own functions
export type Functions = Record<string, (...args: any[]) => unknown>;

interface Port {
  on(event: "message", listener: (messages: Message[]) => void): unknown;
  removeAllListeners(event: "message"): unknown;
  postMessage(messages: Message[], transfer: TransferListItem[]): void;
}

type Message =
  | [id: number, kind: "call", name: string, args: unknown[]]
  | [id: number, kind: "value", value: unknown]
  | [id: number, kind: "error", error: Failure];

/** A structured clone of an error would keep nothing but its message. */
interface Failure {
  message: string;
  stack?: string | undefined;
  /** All that a `PlimsollError` has beyond an `Error`. */
  fields?: Omit<PlimsollError, keyof Error>;
  cause?: { message: string; code: string } | undefined;
}

function describe(error: unknown): Failure {
  if (!(error instanceof PlimsollError)) return { message: explain(error), stack: (error as Error | undefined)?.stack };
  const { message, cause, ...fields } = error;
  return { message, fields, cause: cause === undefined ? undefined : { message: explain(cause), code: codeOf(cause) } };
}

function revive({ message, stack, fields, cause }: Failure): Error {
  if (!fields) return Object.assign(new Error(message), stack && { stack });
  const { code, ...extras } = fields;
  return new PlimsollError(code, message, cause ? { ...extras, cause: Object.assign(new Error(), cause) } : extras);
}

/** A result whose memory is transferred to the caller. Any other result is copied. */
export class Transferred<Value> {
  constructor(
    readonly value: Value,
    readonly memory: ArrayBuffer,
  ) {}
}

type Received<Result> = Result extends Transferred<infer Value> ? Value : Result;

export interface ChannelOptions {
  /** The functions that the other end may call. */
  local?: Functions;
  /** All that is sent in one run of promise callbacks travels as one message, which suits many quick calls. */
  gathers?: boolean;
}

/** It counts for all channels, so a late answer to a thread's last user matches no call of its next. */
let lastId = 0;

export class Channel<Remote extends Functions> {
  readonly #calls = new Map<number, { resolve(value: unknown): void; reject(error: Error): void }>();
  #outgoing: Message[] = [];
  #moving: TransferListItem[] = [];

  constructor(
    private port: Port | undefined,
    private readonly options: ChannelOptions = {},
  ) {
    port?.on("message", (messages) => {
      for (const message of messages) this.#receive(message);
    });
  }

  call<Name extends keyof Remote & string>(name: Name, args: Parameters<Remote[Name]>, transfer?: TransferListItem[]) {
    return new Promise((resolve, reject) => {
      const id = ++lastId;
      this.#calls.set(id, { resolve, reject });
      this.#send([id, "call", name, args], transfer);
    }) as Promise<Received<Awaited<ReturnType<Remote[Name]>>>>;
  }

  protected disconnect(): void {
    this.port?.removeAllListeners("message");
    this.port = undefined;
  }

  #receive(message: Message): void {
    const [id] = message;
    if (message[1] === "call") return void this.#answer(id, message[2], message[3]);
    const call = this.#calls.get(id);
    this.#calls.delete(id);
    if (message[1] === "value") call?.resolve(message[2]);
    else call?.reject(revive(message[2]));
  }

  async #answer(id: number, name: string, args: unknown[]): Promise<void> {
    try {
      const result = await this.options.local?.[name]?.(...args);
      if (result instanceof Transferred) this.#send([id, "value", result.value], [result.memory]);
      else this.#send([id, "value", result]);
    } catch (error) {
      this.#send([id, "error", describe(error)]);
    }
  }

  #send(message: Message, transfer: TransferListItem[] = []): void {
    if (!this.options.gathers) return void this.port?.postMessage([message], transfer);
    this.#moving.push(...transfer);
    if (this.#outgoing.push(message) === 1) process.nextTick(() => this.#flush());
  }

  #flush(): void {
    const [messages, transfer] = [this.#outgoing, this.#moving];
    [this.#outgoing, this.#moving] = [[], []];
    try {
      this.port?.postMessage(messages, transfer);
    } catch {
      for (const message of messages) this.#sendAlone(message);
    }
  }

  /** So that a value which cannot be cloned fails its own call, and no other. */
  #sendAlone(message: Message): void {
    try {
      this.port?.postMessage([message], []);
    } catch (error) {
      const failure: Message = [message[0], "error", describe(error)];
      if (message[1] === "call") this.#receive(failure);
      else this.port?.postMessage([failure], []);
    }
  }
}
