// A deployment's stores: which one takes a storage class, and which one has some content.
import { Invalidations } from "../../base/invalidations.ts";
import type { Session } from "../../kernel/db/database.ts";
import { type Located, placeIn, storeIdOf } from "../../ledger/content.ts";
import { readStores, type StoreRow } from "./rows.ts";
import { type BlobStore, storeError } from "./store.ts";

/** How long a change that another replica has made may go unseen. */
const TRUST_MS = 750;

/** The store that `PLIMSOLL_STORE` names. It also has Plimsoll's own keys. */
export interface Primary {
  storeId: string;
  store: BlobStore;
}

/** Opens a store that is not the primary one. It fails unless the store answers, and bears its own mark. */
export type Connect = (row: StoreRow) => Promise<BlobStore>;

const accessOf = ({ location, endpoint, region, sealedSecret }: StoreRow) =>
  JSON.stringify([location, endpoint, region, sealedSecret]);

/** A store is opened when it is first needed, so one that is down fails only those who need it. */
export class Stores {
  readonly primaryId: string;
  readonly #primary: Promise<BlobStore>;
  /** A store whose access has changed is not closed: its reads finish, and its idle connections then time out. */
  readonly #opened = new Map<string, { access: string; store: Promise<BlobStore> }>();
  #rows: { value: Promise<StoreRow[]>; askedAtMs: number; isValid(): boolean } | undefined;

  /** With `isAlone`, no other process changes the stores, and their rows are read again only after `forget`. */
  constructor(
    private readonly db: { reader: Session; isAlone: boolean },
    primary: Primary,
    private readonly connect: Connect,
    private readonly invalidations = new Invalidations(),
  ) {
    this.primaryId = primary.storeId;
    this.#primary = Promise.resolve(primary.store);
  }

  /** Where new content of a class goes. A class that no store was given goes where STANDARD does. */
  async placeFor(storageClass: string): Promise<Located> {
    const rows = await this.rows();
    const taking = (name: string) => rows.find(({ classes }) => classes.includes(name));
    return placeIn((taking(storageClass) ?? taking("STANDARD"))?.storeId ?? this.primaryId);
  }

  /** The store that has the blobs of some content, or that a place stands for. */
  of(located: Located): Promise<BlobStore> {
    return this.open(storeIdOf(located));
  }

  open(storeId: string): Promise<BlobStore> {
    return storeId === this.primaryId ? this.#primary : this.#openOther(storeId);
  }

  /** The id of every store, the primary one last. */
  async ids(): Promise<string[]> {
    return [...(await this.rows()).map(({ storeId }) => storeId).filter((id) => id !== this.primaryId), this.primaryId];
  }

  /** False for a store that has been removed. */
  async has(storeId: string): Promise<boolean> {
    return storeId === this.primaryId || (await this.#rowOf(storeId)) !== undefined;
  }

  rows(): Promise<StoreRow[]> {
    const askedAtMs = performance.now();
    if (this.#rows?.isValid() && (this.db.isAlone || askedAtMs - this.#rows.askedAtMs < TRUST_MS))
      return this.#rows.value;
    const isValid = this.invalidations.watch("stores");
    const value = readStores(this.db.reader);
    this.#rows = { value, askedAtMs, isValid };
    value.catch(() => this.forget());
    return value;
  }

  /** Called when the rows have changed. */
  forget(): void {
    this.invalidations.invalidate("stores");
  }

  /** Leaves the primary store to whoever opened it. */
  async close(): Promise<void> {
    await Promise.allSettled([...this.#opened.values()].map(async ({ store }) => (await store).close()));
  }

  async #openOther(storeId: string): Promise<BlobStore> {
    const row = await this.#rowOf(storeId);
    if (!row) throw storeError(`this database knows no store with the id "${storeId}"`);
    const access = accessOf(row);
    const last = this.#opened.get(storeId);
    if (last?.access === access) return last.store;
    const opened = { access, store: this.connect(row) };
    this.#opened.set(storeId, opened);
    opened.store.catch(() => this.#opened.get(storeId) === opened && this.#opened.delete(storeId));
    return opened.store;
  }

  async #rowOf(storeId: string): Promise<StoreRow | undefined> {
    const find = async () => (await this.rows()).find((row) => row.storeId === storeId);
    const known = await find();
    if (known) return known;
    // Another replica may just have added it.
    this.forget();
    return find();
  }
}
