// Damage to do to a good input, and what must hold of any answer to it. Text has a character for each byte.
import fc from "fast-check";
import { expect, inject } from "vitest";
import { newDeployment } from "../../support/deployment.ts";
import type { WireReply } from "../../support/wire.ts";
import { setUp } from "../set-up.ts";

const SEED = Number(process.env.PLIMSOLL_TEST_SEED ?? 10);
const RUNS = Number(process.env.PLIMSOLL_TEST_RUNS ?? 120);
/** So that a hang fails with the input that caused it. */
const HANG_MS = 30_000;

/** `weight` is for a property that needs no server, and so can run that many times as often. */
export const check = <Values>(property: fc.IAsyncProperty<Values>, weight = 1) =>
  fc.assert(property, { seed: SEED, numRuns: RUNS * weight, timeout: HANG_MS, endOnFailure: true });

/** PostgreSQL is the stricter about text. No refusal is for the rate of failures. */
export const setUpStrict = async () =>
  setUp(await newDeployment(inject("postgresUrl") ? "postgres" : "sqlite", { authFailuresPerSecond: "999999" }));

export const bytesOf = (text: string) => Buffer.from(text).toString("latin1");

/** What JavaScript finds on any object. */
export const INHERITED = ["__proto__", "constructor", "toString", "hasOwnProperty"];
const NUMBERS = ["0", "-1", "1e3", "0x10", "1.5", "2147483648", "9007199254740993", "9".repeat(400), "NaN"];
const TEXT = ["é", "š", "😀", "\uFEFF", "\uFFFF"].map(bytesOf);
/** All that a header's value may hold. */
export const PRINTABLE = [
  ..." \t,;:=/\\\"'*%&+-<>$",
  "%00",
  "\xff",
  "a".repeat(1100),
  ...NUMBERS,
  ...TEXT,
  ...INHERITED,
];
export const CONTROLS = ["\0", "\x01", "\r", "\n", "\r\n", "\r\n\r\n", "\xed\xa0\x80"];

export interface Edit {
  /** In thousandths of the text. */
  at: number;
  cut: number;
  /** Text, or how many times to repeat what was cut. */
  put: string | number;
}

export const edits = (tokens: string[]): fc.Arbitrary<Edit[]> =>
  fc.noBias(
    fc.array(
      fc.record({
        at: fc.nat(1000),
        cut: fc.constantFrom(0, 0, 1, 1, 2, 7, 40, 1000),
        put: fc.oneof(fc.constantFrom(0, 2, 5), fc.constantFrom(...tokens), fc.constantFrom(...tokens)),
      }),
      { minLength: 1, maxLength: 2 },
    ),
  );

export const edited = (text: string, all: Edit[]): string =>
  all.reduce((before, { at, cut, put }) => {
    const from = Math.round((before.length * at) / 1000);
    const inserted = typeof put === "string" ? put : before.slice(from, from + cut).repeat(put);
    return before.slice(0, from) + inserted + before.slice(from + cut);
  }, text);

/** Damage to one stretch of a text, among those that one of `targets` finds. */
export const damageTo = (targets: RegExp[], tokens: string[]): fc.Arbitrary<(text: string) => string> =>
  fc.noBias(fc.tuple(fc.constantFrom(...targets), fc.nat(999), edits(tokens))).map(([target, pick, all]) => {
    let damaged = "";
    function damage(text: string): string {
      const stretches = [...text.matchAll(target)];
      const { index, 0: stretch } = stretches[pick % stretches.length] ?? { index: 0, 0: text };
      damaged = text.slice(0, index) + edited(stretch, all) + text.slice(index + stretch.length);
      return damaged;
    }
    // A failure then prints the input that caused it.
    return Object.assign(damage, { toString: () => JSON.stringify(damaged) });
  });

export const WHOLE = /^.*$/gs;

/** A success, or a refusal with a code and a message. 501 is how a feature that Plimsoll lacks is refused. */
export function expectAnswer({ status, body }: WireReply): void {
  if (status < 400) return;
  expect(`${status} ${body}`).toMatch(/^(4\d\d|501) .*<Code>\w+<\/Code><Message>[^<]{10,}</s);
}
