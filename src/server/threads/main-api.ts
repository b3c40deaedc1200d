// What the main thread does for the other serving threads: all that a process must have only one of.
import type { CoreServices } from "../../api/api.ts";
import { writeLine } from "../../base/log.ts";
import { cacheRelay } from "../../content/cache/relay.ts";
import type { DamageReports } from "../../content/findings.ts";
import type { Committer } from "../../kernel/committer.ts";
import type { Payment } from "../../objects/egress.ts";

export type MainApi = ReturnType<typeof mainApi>;

export const mainApi = ({ db: { committer }, cache, stores, objects, gate, revocations, log }: CoreServices) => ({
  submit: (...command: Parameters<Committer["submit"]>): Promise<unknown> => committer.submit(...command),
  writeChanges: async () => committer.journal?.writeChanges(),
  confirmDatabase: async () => committer.guard?.confirm(),
  keepRevocations: () => revocations.keep(),
  payEgress: async (tenantId: string, bytes: number) => objects.egress.pay(await gate.terms.get(tenantId), bytes),
  refundEgress: (payment: Payment, unsentBytes: number) => objects.egress.refund(payment, unsentBytes),
  reportDamage: (...report: Parameters<DamageReports["add"]>) => objects.damageReports.add(...report),
  writeLog: (line: string) => writeLine(log, line),
  ...cacheRelay(cache, stores),
});
