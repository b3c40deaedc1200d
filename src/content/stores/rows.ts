import { pointReads, type Session, select } from "../../kernel/db/database.ts";
import { Table } from "../../kernel/db/table.ts";

/** A store, as the operator gave it. The first store has no row until there is something to say about it. */
export interface StoreRow {
  storeId: string;
  name: string;
  /** A folder, or `s3://bucket/prefix/`. */
  location: string;
  endpoint: string | null;
  region: string | null;
  /** Null for a folder, and for a bucket that is reached with the AWS credential chain. */
  accessKeyId: string | null;
  sealedSecret: string | null;
  /** The storage classes whose new objects it takes. No two stores have the same. */
  classes: string[];
  createdAtMs: number;
  /** When any store was last added or changed. */
  changedAtMs: number;
}

export const storesTable = new Table<StoreRow>("stores", ["storeId"], {
  storeId: "text",
  name: "text",
  location: "text",
  endpoint: "text",
  region: "text",
  accessKeyId: "text",
  sealedSecret: "text",
  classes: "json",
  createdAtMs: "integer",
  changedAtMs: "integer",
});

export const isBucket = ({ location }: Pick<StoreRow, "location">): boolean => location.startsWith("s3://");

export const readStores = (session: Session): Promise<StoreRow[]> =>
  select(pointReads(session), storesTable, "order by created_at_ms, name");
