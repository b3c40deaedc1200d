import { createHash } from "node:crypto";

/** Chance that a seed repeats. */
export class Dice {
  #state: number;

  constructor(seed: number | string) {
    // Neighbouring seeds would otherwise begin alike.
    this.#state = createHash("md5").update(String(seed)).digest().readUInt32LE();
  }

  /** From 0 to `sides` − 1. */
  roll(sides: number): number {
    this.#state = (Math.imul(this.#state, 1_664_525) + 1_013_904_223) >>> 0;
    return Math.floor((this.#state / 2 ** 32) * sides);
  }

  oneIn = (times: number) => this.roll(times) === 0;
  pick = <Item>(items: readonly Item[]): Item => items[this.roll(items.length)];
  bytes = (length: number) => Buffer.from(Array.from({ length }, () => this.roll(256)));

  /** One of the names, each as often as its weight says. */
  weighted<Name extends string>(weights: Record<Name, number>): Name {
    const entries = Object.entries(weights) as [Name, number][];
    return this.pick(entries.flatMap(([name, weight]) => Array<Name>(weight).fill(name)));
  }
}

export class Tally {
  readonly counts: Record<string, number> = {};

  add(name: string): void {
    this.counts[name] = (this.counts[name] ?? 0) + 1;
  }

  lacking = (names: string[]) => names.filter((name) => !this.counts[name]);
}
