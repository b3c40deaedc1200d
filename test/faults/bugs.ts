// Bugs that the simulation must catch. planted-bugs.ts plants them.

export interface Bug {
  name: string;
  file: string;
  /** Text that the file has exactly once, and which `broken` replaces. */
  sound: string;
  broken: string;
  /** A seed that catches it. Other changes to the source alter a seed's run, so the next few are tried too. */
  seed: number;
  caughtBy: RegExp;
  /** The test that catches it, unless that is the main simulation. */
  simulation?: "journal";
}

export const BUGS: Bug[] = [
  {
    name: "Uploads in flight do not count against a limit",
    file: "src/ledger/counters.ts",
    sound: "account.partBytes + account.reservedBytes - account.creditBytes",
    broken: "account.partBytes",
    seed: 1,
    caughtBy: /rule 1:/,
  },
  {
    name: "A reservation can commit after its lease has run out",
    file: "src/ledger/unfinished.ts",
    sound: "reservation && reservation.expiresAtMs > txn.nowMs ?",
    broken: "reservation ?",
    seed: 1,
    caughtBy: /rule 8:/,
  },
  {
    name: "A write whose commit got no reply deletes its blob",
    file: "src/objects/intake.ts",
    sound: "// If the database is unreachable, the reservation ends",
    broken: `if (error.code === "DatabaseUnavailable") await source.store.delete([held.tenantId + "/" + held.contentId]);
      // If the database is unreachable, the reservation ends`,
    seed: 1,
    caughtBy: /rule 10: \S+ was deleted, and is not garbage/,
  },
  {
    name: "A worker goes on writing after its lease has run out",
    file: "src/kernel/batch.ts",
    sound: " && lease.expiresAtMs > batch.nowMs",
    broken: "",
    seed: 1,
    caughtBy: /leases:/,
  },
  {
    name: "A blob that may still be written is forgotten after one deletion",
    file: "src/ledger/garbage.ts",
    sound: 'lastUser === "a writer" || ',
    broken: "",
    seed: 9,
    caughtBy: /rule 10: \S+ is in the store, and no row owns it/,
  },
  {
    name: "A pack is deleted with the first of its objects",
    file: "src/ledger/packs.ts",
    sound: "pack.liveBytes === 0",
    broken: "bytesDelta < 0",
    seed: 1,
    caughtBy: /rule 10:|packs:|a command failed/,
  },
  {
    name: "A plan's expiry lifts the limits that the fallback plan lacks",
    file: "src/ledger/plans.ts",
    sound: "stricter(limitsOf(plan), limitsOf(own))",
    broken: "limitsOf(plan)",
    seed: 36,
    caughtBy: /rule 1:|plans:/,
  },
  {
    name: "The day on which a plan expires is billed at that plan's prices",
    file: "src/features/billing/tariff.ts",
    sound: "(day + 1) * DAY_MS - 1",
    broken: "day * DAY_MS",
    seed: 1,
    caughtBy: /statements: \S+ was billed/,
  },
  {
    name: "A closed month takes credits and repricings",
    file: "src/features/billing/commands.ts",
    sound: 'if (row.state !== "open") return new Refusal("MonthClosed");',
    broken: "",
    seed: 2,
    caughtBy: /statements: \S+ was answered ok/,
  },
  {
    name: "Retention does not keep a version from being removed",
    file: "src/ledger/locks.ts",
    sound: "return retention && refuseRetained(retention);",
    broken: "return undefined;",
    seed: 1,
    caughtBy: /locks:/,
  },
  {
    name: "Bypassing governance lifts a compliance lock too",
    file: "src/ledger/locks.ts",
    sound: 'lock.retention?.mode === "COMPLIANCE" ? lock.retention : undefined',
    broken: "undefined",
    seed: 1,
    caughtBy: /locks: \S+ has lost its COMPLIANCE/,
  },
  {
    name: "The journal answers before an earlier segment has landed",
    file: "src/kernel/journal/writer.ts",
    sound: "flight.isWritten = true;",
    broken: "for (const one of this.#inFlight) one.isWritten ||= one.position.segment <= flight.position.segment;",
    seed: 1,
    caughtBy: /durability:|rebuild:/,
    simulation: "journal",
  },
  {
    name: "The journal is followed beyond a gap",
    file: "src/kernel/journal/replay.ts",
    sound: "if (comparePlaces(listed, end) !== 0) break;",
    broken: "if (listed.generation !== end.generation) break;",
    seed: 1,
    caughtBy: /rebuild:/,
    simulation: "journal",
  },
  {
    name: "The journal's old generation is not sealed",
    file: "src/kernel/journal/takeover.ts",
    sound: "if (gap.generation >= generation) return",
    broken: "return",
    seed: 1,
    caughtBy: /fencing:|durability:|rebuild:/,
    simulation: "journal",
  },
];

/** Throws if the source has changed under the bug. */
export function plant({ file, sound, broken }: Bug, source: string): string {
  const pieces = source.split(sound);
  if (pieces.length !== 2)
    throw new Error(`${file} should have this once, and has it ${pieces.length - 1} times: ${sound}`);
  return pieces.join(broken);
}
