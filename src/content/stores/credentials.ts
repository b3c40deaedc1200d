// The credentials for a store: those that the operator gave, or else those of AWS's usual chain.
import type { Credentials } from "../../base/sigv4.ts";
import type { StoreClock } from "./store-clock.ts";

/** A URL ends this long before its credentials, since it is signed a moment later and clocks differ. */
const EXPIRY_MARGIN_MS = 30_000;
const MIN_RENEWAL_GAP_MS = 60_000;

type ChainCredentials = Credentials & { expiration?: Date | undefined };
type Chain = (options?: { forceRefresh: boolean }) => Promise<ChainCredentials>;

export class StoreCredentials {
  #chain: Promise<Chain> | undefined;
  #renewedAtMs = -Infinity;

  constructor(private readonly given: Credentials | undefined) {}

  async get(options?: Parameters<Chain>[0]): Promise<ChainCredentials> {
    if (this.given) return this.given;
    // The chain keeps its credentials until shortly before they expire.
    this.#chain ??= import("@aws-sdk/credential-provider-node").then(({ defaultProvider }) => defaultProvider());
    return (await this.#chain)(options);
  }

  /** How much of `wantedMs` they will last, by the store's clock. They are renewed if that helps. */
  async lifeMs(wantedMs: number, clock: StoreClock): Promise<number> {
    const lifeOf = ({ expiration }: ChainCredentials) =>
      Math.min(wantedMs, (expiration?.getTime() ?? Infinity) - EXPIRY_MARGIN_MS - clock.signingMs());
    let credentials = await this.get();
    // The AWS credential chain renews credentials only in their last five minutes unless forced.
    if (lifeOf(credentials) < wantedMs && performance.now() - this.#renewedAtMs >= MIN_RENEWAL_GAP_MS) {
      this.#renewedAtMs = performance.now();
      credentials = await this.get({ forceRefresh: true }).catch(() => credentials);
    }
    return Math.max(0, lifeOf(credentials));
  }
}
