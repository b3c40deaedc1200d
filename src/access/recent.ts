import { LRUCache } from "lru-cache";
import { Invalidations } from "../base/invalidations.ts";
import { hashName } from "../base/name-hash.ts";
import { sharedWords } from "../base/shared-words.ts";

/** A revocation or a change of plan must reach every replica within a second. */
const TRUST_MS = 750;
const MAX_ENTRIES = 20_000;

/** A tag for each id that any thread has found. A stranger who matches one gets a single look-up, which clears it. */
const foundTags = sharedWords("found ids", 2 ** 16);
const slotOf = (id: string) => hashName(id) % foundTags.length;
const tagOf = (id: string) => hashName(id, 1) | 1;

interface Entry<Value> {
  value: Promise<Value>;
  askedAtMs: number;
  exists: boolean;
  isValid(): boolean;
}

/**
 * A cache of database lookups that lasts under a second. "Not found" is not cached, so what another replica has just
 * made works at once.
 */
export class Recent<Value> {
  readonly #entries = new LRUCache<string, Entry<Value>>({ max: MAX_ENTRIES });

  constructor(
    private readonly load: (id: string) => Promise<Value>,
    private readonly invalidations = new Invalidations(),
  ) {}

  get(id: string): Promise<Value> {
    const nowMs = performance.now();
    const last = this.#entries.get(id);
    if (last && nowMs - last.askedAtMs < TRUST_MS && last.isValid()) return last.value;
    // It ages from the moment it is asked for, however long the database then takes.
    const isValid = this.invalidations.watch(id);
    const entry = { value: this.load(id), askedAtMs: nowMs, exists: last?.exists ?? false, isValid };
    this.#entries.set(id, entry);
    const drop = () => this.#entries.delete(id);
    entry.value.then((value) => {
      entry.exists = value !== undefined;
      if (entry.exists) return Atomics.store(foundTags, slotOf(id), tagOf(id));
      Atomics.compareExchange(foundTags, slotOf(id), tagOf(id), 0);
      return drop();
    }, drop);
    return entry.value;
  }

  /** Unless `mayLookUp`, it finds only what has been found before, on this thread or another. */
  async find(id: string, mayLookUp: boolean): Promise<Value | undefined> {
    const isAllowed = mayLookUp || this.#entries.peek(id)?.exists || Atomics.load(foundTags, slotOf(id)) === tagOf(id);
    return isAllowed ? this.get(id) : undefined;
  }

  /** One entry or, without an id, all, on every thread that shares the invalidations. */
  forget(id?: string): void {
    this.invalidations.invalidate(id);
  }
}
