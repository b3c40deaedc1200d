import type { Terms } from "../accounts/plans.ts";
import { refusalError } from "../accounts/refusal-error.ts";
import type { Committer } from "../kernel/committer.ts";
import { COUNTING_READS } from "../kernel/committer.ts";
import { Refusal } from "../kernel/refusal.ts";
import type { Overspend } from "../ledger/overruns.ts";
import { egressBlockBytes } from "../ledger/plans.ts";

/** Egress that a tenant has not used for this long is returned, for other replicas to use. */
const IDLE_MS = 5000;

interface Balance {
  tenantId: string;
  month: number;
  bytes: number;
  /** The egress allowance that was in force when the bytes were prepaid. */
  allowanceBytes: number | null;
  isIdle: boolean;
  toppingUp?: Promise<void> | undefined;
  /** The ledger's last refusal. It is reused while the same `terms` are cached, which is under a second. */
  refused?: { terms: Terms; overspend: Overspend } | undefined;
}

/** A reply that has been charged against an allowance. */
export interface Payment {
  tenantId: string;
  month: number;
  allowanceBytes: number;
}

/** What a thread that serves reads needs. Only the main thread holds balances, so a process has one for each tenant. */
export type EgressPayer = Pick<Egress, "pay" | "refund">;

/** The egress that this process has paid for ahead, and not yet sent. */
export class Egress {
  readonly #balances = new Map<string, Balance>();
  readonly #returns = setInterval(() => void this.#dropBalances((balance) => balance.isIdle), IDLE_MS).unref();

  constructor(private readonly committer: Committer) {}

  /** Charges a whole reply before its first byte, or throws. Without an allowance there is no payment. */
  async pay(terms: Terms, bytes: number): Promise<Payment | undefined> {
    const { tenantId, month, monthlyEgressBytes: allowanceBytes } = terms;
    if (allowanceBytes === null) return undefined;
    const opening = this.#balanceOf(tenantId, month);
    // A lowered allowance may not cover the bytes that were paid for ahead.
    if (opening.allowanceBytes !== allowanceBytes) void this.#return(opening, opening.bytes);
    opening.allowanceBytes = allowanceBytes;

    for (;;) {
      const balance = this.#balanceOf(tenantId, month);
      if (balance.bytes >= bytes) {
        balance.bytes -= bytes;
        return { tenantId, month: balance.month, allowanceBytes };
      }
      const overspend = balance.refused?.terms === terms ? balance.refused.overspend : undefined;
      if (overspend && overspend.spent + bytes > overspend.limitValue)
        throw refusalError(new Refusal("QuotaExceeded", { ...overspend, asked: bytes }));
      // Only one top-up runs at a time, or a burst of reads would each prepay a block.
      if (balance.toppingUp) await balance.toppingUp.catch(() => {});
      else await this.#topUp(terms, balance, bytes);
    }
  }

  /**
   * A dropped download may leave most of the allowance unsent, so all but one block of that is returned to the ledger.
   */
  refund({ tenantId, month, allowanceBytes }: Payment, unsentBytes: number): void {
    const balance = this.#deposit(tenantId, month, unsentBytes);
    balance.refused = undefined;
    void this.#return(balance, balance.bytes - egressBlockBytes(allowanceBytes));
  }

  close(): Promise<void> {
    clearInterval(this.#returns);
    return this.#dropBalances(() => true);
  }

  #topUp(terms: Terms, balance: Balance, askedBytes: number): Promise<void> {
    const { tenantId, month, bytes: heldBytes } = balance;
    balance.toppingUp = this.committer
      .submit("prepayEgress", tenantId, { month, askedBytes, heldBytes }, COUNTING_READS)
      .then((answer) => {
        if ("budget" in answer) balance.refused = { terms, overspend: answer };
        else this.#deposit(tenantId, answer.month, answer.bytes);
      })
      .finally(() => {
        balance.toppingUp = undefined;
      });
    return balance.toppingUp;
  }

  #deposit(tenantId: string, month: number, bytes: number): Balance {
    const balance = this.#balanceOf(tenantId, month);
    if (balance.month === month) balance.bytes += bytes;
    return balance;
  }

  #balanceOf(tenantId: string, month: number): Balance {
    const balance = this.#balances.get(tenantId) ?? { tenantId, month, bytes: 0, allowanceBytes: null, isIdle: false };
    if (balance.month < month) Object.assign(balance, { month, bytes: 0 });
    balance.isIdle = false;
    this.#balances.set(tenantId, balance);
    return balance;
  }

  /** A failed refund is not retried: it may have committed, and a double refund would let the allowance be exceeded. */
  async #return(balance: Balance, bytes: number): Promise<void> {
    if (bytes <= 0) return;
    balance.bytes -= bytes;
    await this.committer
      .submit("returnEgress", balance.tenantId, { month: balance.month, bytes }, COUNTING_READS)
      .catch(() => {});
  }

  async #dropBalances(isDue: (balance: Balance) => boolean): Promise<void> {
    const returns: Promise<void>[] = [];
    for (const balance of this.#balances.values()) {
      if (isDue(balance) && !balance.toppingUp) {
        this.#balances.delete(balance.tenantId);
        returns.push(this.#return(balance, balance.bytes));
      }
      balance.isIdle = true;
    }
    await Promise.all(returns);
  }
}
