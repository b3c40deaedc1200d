import type { Committer } from "../db/committer.ts";
import type { Terms } from "../db/queries/plans.ts";

/** What a tenant has not drawn on for this long goes back, for other replicas to use. */
const IDLE_MS = 5000;

interface Balance {
  month: number;
  bytes: number;
  isIdle: boolean;
  toppingUp?: Promise<void> | undefined;
}

/** The egress that this process has paid for ahead, and not yet sent. */
export class Egress {
  readonly #balances = new Map<string, Balance>();
  readonly #returns = setInterval(() => void this.#return((balance) => balance.isIdle), IDLE_MS).unref();

  constructor(private readonly committer: Committer) {}

  /** Pays for a whole reply before its first byte, or is refused. Returns how to give back what was not sent. */
  async pay({ tenantId, month, hasEgressAllowance }: Terms, bytes: number): Promise<(unsentBytes: number) => void> {
    if (!hasEgressAllowance) return () => {};
    for (;;) {
      const balance = this.#balanceOf(tenantId, month);
      if (balance.bytes >= bytes) {
        const paidIn = balance.month;
        balance.bytes -= bytes;
        return (unsentBytes) => this.#deposit(tenantId, paidIn, unsentBytes);
      }
      // One at a time, or a burst of reads would each take a block.
      if (balance.toppingUp) await balance.toppingUp.catch(() => {});
      else await this.#topUp(tenantId, balance, bytes);
    }
  }

  close(): Promise<void> {
    clearInterval(this.#returns);
    return this.#return(() => true);
  }

  #topUp(tenantId: string, balance: Balance, bytes: number): Promise<void> {
    balance.toppingUp = this.committer
      .submit("prepayEgress", tenantId, { neededBytes: bytes - balance.bytes, heldBytes: balance.bytes })
      .then((paid) => this.#deposit(tenantId, paid.month, paid.bytes))
      .finally(() => {
        balance.toppingUp = undefined;
      });
    return balance.toppingUp;
  }

  #deposit(tenantId: string, month: number, bytes: number): void {
    const balance = this.#balanceOf(tenantId, month);
    if (balance.month === month) balance.bytes += bytes;
  }

  #balanceOf(tenantId: string, month: number): Balance {
    const balance = this.#balances.get(tenantId) ?? { month, bytes: 0, isIdle: false };
    if (balance.month < month) Object.assign(balance, { month, bytes: 0 });
    balance.isIdle = false;
    this.#balances.set(tenantId, balance);
    return balance;
  }

  /** A return that fails is not repeated: it may have committed, and the allowance must never be passed. */
  async #return(isDue: (balance: Balance) => boolean): Promise<void> {
    const returns: Promise<unknown>[] = [];
    for (const [tenantId, balance] of this.#balances) {
      if (isDue(balance) && !balance.toppingUp) {
        this.#balances.delete(tenantId);
        if (balance.bytes > 0)
          returns.push(this.committer.submit("returnEgress", tenantId, { month: balance.month, bytes: balance.bytes }));
      }
      balance.isIdle = true;
    }
    await Promise.allSettled(returns);
  }
}
