// Every call that a process makes to the database or the store waits here until the simulation lets it through.
import type { Dice } from "../dice.ts";

/** One life of a gateway's process. */
export interface Caller {
  isDead: boolean;
  /** It is frozen until this step, as by a long pause or a broken network. */
  stalledUntil: number;
}

interface Waiting {
  caller: Caller;
  label: string;
  /** Whether it can still take effect when its caller has died, as a request that is already on the wire can. */
  outlivesCaller: boolean;
  notBefore: number;
  run(): Promise<unknown>;
}

/** Long enough for a `Batcher` that feeds another to reach the database. */
const TURNS_TO_REST = 4;

export class Switchboard {
  step = 0;
  /** What has happened. Equal seeds give equal traces. */
  readonly trace: string[] = [];
  #waiting: Waiting[] = [];
  #violation: unknown;

  constructor(private readonly dice: Dice) {}

  note = (line: string) => void this.trace.push(`${this.step} ${line}`);

  /** Ends the run. A failed check cannot simply be thrown, since the code under test would catch it. */
  fail = (violation: unknown) => {
    this.#violation ??= violation;
  };

  /** A read takes effect and is answered in one step. A write's answer waits for a step of its own. */
  call<Result>(
    caller: Caller,
    kind: "read" | "local write" | "remote write",
    label: string,
    effect: () => Promise<Result>,
  ) {
    return new Promise<Result>((resolve, reject) => {
      if (caller.isDead) return;
      const run = async () => {
        const outcome = effect();
        await outcome.catch((error) => error.name === "AssertionError" && this.fail(error));
        const answer = async () => void outcome.then(resolve, reject);
        if (kind === "read") await answer();
        else if (!caller.isDead) this.#add(caller, `answer to ${label}`, false, answer);
      };
      this.#add(caller, label, kind === "remote write", run);
    });
  }

  /** Something that its caller has given up on, and that happens all the same. */
  later(label: string, run: () => Promise<unknown>): void {
    this.#add({ isDead: false, stalledUntil: 0 }, label, true, run, this.dice.roll(800));
  }

  crash(caller: Caller): void {
    caller.isDead = true;
    this.#waiting = this.#waiting.filter((one) => one.caller !== caller || (one.outlivesCaller && this.dice.oneIn(2)));
  }

  get isIdle(): boolean {
    return this.#waiting.length === 0;
  }

  /** Lets one call through, and then lets all code run until it waits again. */
  async advance(): Promise<void> {
    this.step += 1;
    const ready = this.#waiting.filter((one) => Math.max(one.notBefore, one.caller.stalledUntil) <= this.step);
    if (ready.length > 0) {
      const next = this.dice.pick(ready);
      this.#waiting.splice(this.#waiting.indexOf(next), 1);
      this.note(next.label);
      await next.run();
    }
    for (let turn = 0; turn < TURNS_TO_REST; turn++) await new Promise(setImmediate);
    if (this.#violation) throw this.#violation;
  }

  #add(caller: Caller, label: string, outlivesCaller: boolean, run: Waiting["run"], delay = 0): void {
    // Now and then one call to the store is far slower than its neighbours.
    const steps = label.startsWith("store") && this.dice.oneIn(12) ? this.dice.roll(300) : delay;
    this.#waiting.push({ caller, label, outlivesCaller, notBefore: this.step + steps, run });
  }
}
