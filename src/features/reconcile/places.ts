// Where bytes may be kept, and how to ask there about one key.

import { PlimsollError } from "../../base/errors.ts";
import { MARK_KEY, readMark } from "../../content/stores/mark.ts";
import type { Stores } from "../../content/stores/registry.ts";
import { type BlobStore, patiently } from "../../content/stores/store.ts";
import type { Session } from "../../kernel/db/database.ts";
import { readFact } from "../../kernel/facts.ts";
import { FIRST_STORE_ID, type Located, storeIdOf } from "../../ledger/content.ts";
import type { CheckContext } from "./check-context.ts";
import { bodySize } from "./holdings.ts";

const STORE = "store";
/** Small objects. Their keys are written as the store's are. */
export const DATABASE = "database";

export const PARALLEL_HEADS = 16;

export function splitKey(storeKey: string): [tenantId: string, blobId: string] {
  const slash = storeKey.indexOf("/");
  return [storeKey.slice(0, slash), storeKey.slice(slash + 1)];
}

export const sizeAt = async (
  { db, places }: CheckContext,
  place: string,
  storeKey: string,
): Promise<number | undefined> =>
  place === DATABASE
    ? bodySize(db, ...splitKey(storeKey))
    : patiently(async () => (await places.open(place)).sizeOf(storeKey));

/** The stores, by the names that findings give them: `store` for the first, and `store NAME` for any other. */
export class StorePlaces {
  readonly #storeIds = new Map<string, string>();
  /** Those that there were when this was made, the primary store last. */
  readonly all: string[];

  private constructor(
    private readonly session: Session,
    private readonly stores: Stores,
    private readonly names: Map<string, string>,
    storeIds: string[],
  ) {
    this.all = storeIds.map((storeId) => this.#placeOf(storeId));
  }

  static async of(session: Session, stores: Stores): Promise<StorePlaces> {
    const names = new Map((await stores.rows()).map(({ storeId, name }) => [storeId, name]));
    return new StorePlaces(session, stores, names, await stores.ids());
  }

  get primary(): string {
    return this.#placeOf(this.stores.primaryId);
  }

  of(located: Located): string {
    return this.#placeOf(storeIdOf(located));
  }

  nameOf(place: string): string {
    return this.names.get(this.#storeIds.get(place) ?? "") ?? place;
  }

  storeIdOf(place: string): string {
    return this.#storeIds.get(place) ?? place;
  }

  open(place: string): Promise<BlobStore> {
    return this.stores.open(this.storeIdOf(place));
  }

  async checkMarks(places: Iterable<string>): Promise<void> {
    for (const place of places) await checkMark(this.session, await this.open(place));
  }

  /** A store that has been added meanwhile goes by its id. */
  #placeOf(storeId: string): string {
    const place = storeId === FIRST_STORE_ID ? STORE : `${STORE} ${this.names.get(storeId) ?? storeId}`;
    this.#storeIds.set(place, storeId);
    return place;
  }
}

/** In any other store, such as the folder under an unmounted disk, every blob would seem lost or stray. */
export async function checkMark(session: Session, store: BlobStore): Promise<void> {
  if ((await readMark(store)) === (await readFact(session, "id"))) return;
  throw new PlimsollError(
    "StoreNotMarked",
    `${store.location} does not hold this deployment's mark, "${MARK_KEY}". Check that its disk is mounted, and that PLIMSOLL_STORE is right.`,
  );
}
