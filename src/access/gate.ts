// Rate limits. They are kept in memory, by each process for all its threads, so that a flood never reaches the database.
import type { IncomingMessage } from "node:http";
import { setTimeout as wait } from "node:timers/promises";
import { type Terms, termsOf } from "../accounts/plans.ts";
import type { Clock } from "../base/clock.ts";
import { PlimsollError, type Redactions } from "../base/errors.ts";
import type { Invalidations } from "../base/invalidations.ts";
import { RateLimiter } from "../base/rate-limiter.ts";
import type { Settings } from "../base/settings.ts";
import { hasTime, nextSlice } from "../base/slices.ts";
import type { Session } from "../kernel/db/database.ts";
import { Recent } from "./recent.ts";

export type { Terms };

/**
 * A refusal is delayed, since a flood that is answered at once comes straight back and costs as much as if it were
 * served.
 */
const REFUSAL_PAUSE_MS = 50;
/** Far more than the pages ask for. */
export const CONSOLE_REQUESTS_PER_SECOND = 100;

async function slowDown(limit: string, message: string, redactions?: Redactions): Promise<never> {
  await wait(REFUSAL_PAUSE_MS);
  throw new PlimsollError("SlowDown", message, { limit, redactions, headers: { "retry-after": "1" } });
}

/** The client, as the connection shows it or as a proxy that the operator trusts reports it. */
export interface Peer {
  address: string;
  isSecure: boolean;
}

/** A proxy appends what it saw. What comes before is the client's own claim. */
const forwarded = ({ headers }: IncomingMessage, name: string | undefined) =>
  name && headers[name]?.toString().split(",").at(-1)?.trim();

const tooManyFailures = () =>
  slowDown(
    "authFailuresPerSecond",
    "Too many requests from this address have failed authentication. Check the credentials.",
  );

export class Gate {
  readonly terms: Recent<Terms>;
  readonly #tenants: RateLimiter;
  readonly #addresses: RateLimiter;

  constructor(
    reader: Session,
    private readonly settings: Pick<
      Settings,
      "fallbackPlan" | "authFailuresPerSecond" | "clientAddressHeader" | "clientProtocolHeader"
    >,
    clock: Clock,
    invalidations: Invalidations,
    memory?: Gate["memory"],
  ) {
    this.terms = new Recent((tenantId) => termsOf(reader, tenantId, settings.fallbackPlan), invalidations);
    this.#tenants = new RateLimiter(clock, memory?.tenants);
    this.#addresses = new RateLimiter(clock, memory?.addresses);
  }

  /** For the gates of other threads. */
  get memory(): Record<"tenants" | "addresses", SharedArrayBuffer> {
    return { tenants: this.#tenants.memory, addresses: this.#addresses.memory };
  }

  peerOf(message: IncomingMessage): Peer {
    const { clientAddressHeader, clientProtocolHeader } = this.settings;
    const address = forwarded(message, clientAddressHeader) || (message.socket.remoteAddress ?? "");
    const protocol = forwarded(message, clientProtocolHeader);
    return {
      // A socket that takes both families shows an IPv4 address in IPv6's form.
      address: address.replace(/^::ffff:(?=\d+\.)/i, ""),
      isSecure: protocol ? protocol.toLowerCase() === "https" : "encrypted" in message.socket,
    };
  }

  /**
   * Runs `check`, and counts its failure against the sender's address. An address that is over its limit
   * can still use credentials that need no look-up, so that a flood does not shut out its neighbours.
   */
  async authenticate<Result>(
    message: IncomingMessage,
    check: (mayLookUp: boolean) => Promise<Result>,
  ): Promise<Result> {
    const { authFailuresPerSecond } = this.settings;
    const { address } = this.peerOf(message);
    const mayLookUp = this.#addresses.hasToken(address, authFailuresPerSecond);
    try {
      return await check(mayLookUp);
    } catch (error) {
      if (PlimsollError.from(error).status >= 500) throw error;
      // Credentials that were not looked up may be good, so their sender is told to retry, never that they are wrong.
      // Requests that arrive together all pass the rate check at once, so each failure is charged afterwards.
      if (mayLookUp && this.#addresses.charge(address, authFailuresPerSecond)) throw error;
      return tooManyFailures();
    }
  }

  /** An unsigned request that is denied has failed authentication too, however far it got. */
  async countUnsignedDenial(message: IncomingMessage): Promise<void> {
    if (!this.#addresses.charge(this.peerOf(message).address, this.settings.authFailuresPerSecond))
      await tooManyFailures();
  }

  /** For a tenant's owners, and its logins with S3 keys. */
  async admitToConsole(tenantId: string): Promise<void> {
    if (!this.#tenants.take(`console ${tenantId}`, CONSOLE_REQUESTS_PER_SECOND))
      await slowDown("consoleRequestsPerSecond", "This tenant's logins are asking too often. Try again in a second.");
    if (!hasTime(tenantId)) await nextSlice(tenantId);
  }

  /** Every request with a tenant's key, link, slot or grant passes here, and so does every guest of its buckets. */
  async admit(tenantId: string): Promise<Terms> {
    if (!hasTime(tenantId)) await nextSlice(tenantId);
    const terms = await this.terms.get(tenantId);
    if (terms.isFrozen) throw new PlimsollError("TenantFrozen");
    const { requestsPerSecond } = terms;
    if (requestsPerSecond === null || this.#tenants.take(tenantId, requestsPerSecond)) return terms;
    return slowDown(
      "requestsPerSecond",
      `This tenant's plan allows ${requestsPerSecond} requests a second. Send them more slowly.`,
      { about: { scope: "tenant" }, bare: "The bucket's owner is getting too many requests. Try again in a second." },
    );
  }
}
