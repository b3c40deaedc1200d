// Reads the XML of a listing, which is a root, its fields and entries, and their fields. A general parser's tree
// costs over half of a scan's processor time, and refuses the control characters that a key may have.
import { PATIENT } from "../../base/backoff.ts";
import type { Pairs } from "../../base/sigv4.ts";
import { type S3Client, S3Fault, unexpectedReply } from "./s3-client.ts";
import { storeError } from "./store.ts";

/** A tag, and the text up to the next. */
const TAG = /<(\/?)([\w:.-]+)([^<>]*)>((?:[^<]+|<!\[CDATA\[.*?\]\]>)*)/sy;
const ESCAPE = /<!\[CDATA\[(.*?)\]\]>|&(?:#x([\da-f]{1,5}|10[\da-f]{4})|#(\d{1,6}|10\d{5})|(\w+));/gis;
const ENTITIES = new Map(Object.entries({ amp: "&", lt: "<", gt: ">", quot: '"', apos: "'" }));

export class ListElement {
  /** The text of each child. Of several with one name, the last. */
  readonly fields = new Map<string, string>();
  /** The children that have children of their own. */
  readonly entries: ListElement[] = [];

  constructor(readonly name: string) {}

  text(name: string): string | undefined {
    const raw = this.fields.get(name);
    return raw?.replace(ESCAPE, (whole, verbatim, hex, decimal, entity) => {
      if (entity) return ENTITIES.get(entity) ?? whole;
      return verbatim ?? String.fromCodePoint(hex ? Number.parseInt(hex, 16) : Number(decimal));
    });
  }

  required(name: string): string {
    const text = this.text(name);
    if (text === undefined) throw unexpectedReply(200, `<${this.name}> has no <${name}>`);
    return text;
  }

  /** In the document's order. */
  all(...names: string[]): ListElement[] {
    return this.entries.filter(({ name }) => names.includes(name));
  }
}

/** Nothing, unless `root` is there from its start to its end, with every tag closed. */
export function readListing(xml: string, root: string): ListElement | undefined {
  const document = new ListElement("");
  const open: { name: string; text: string; element?: ListElement }[] = [{ name: "", text: "", element: document }];
  TAG.lastIndex = xml.search(/<\w/);
  for (let tag = TAG.exec(xml); tag; tag = TAG.exec(xml)) {
    const [, slash, name = "", attributes = "", text = ""] = tag;
    const isEmpty = attributes.endsWith("/");
    if (!slash) open.push({ name, text: isEmpty ? "" : text });
    if (!slash && !isEmpty) continue;

    const [closed, parent] = [open.pop(), open.at(-1)];
    if (closed?.name !== name || !parent) return undefined;
    if (parent.element === document) return name === root ? (closed.element ?? new ListElement(name)) : undefined;
    parent.element ??= new ListElement(parent.name);
    if (closed.element) parent.element.entries.push(closed.element);
    else parent.element.fields.set(name, closed.text);
  }
  return undefined;
}

/** No tenant waits for a listing of a store, and one that fails has to begin again, so a busy store is waited for. */
export async function getListing(client: S3Client, root: string, query: Pairs, key?: string): Promise<ListElement> {
  const { status, bytes } = await client.sendForBytes({ method: "GET", key, query, backoff: PATIENT });
  const xml = bytes.toString();
  const listing = readListing(xml, root);
  if (listing) return listing;
  const plain = readListing(xml, "ListBucketResult");
  if (!plain) throw unexpectedReply(status, `it is no ${root}`);
  // GCS lists versions under the root of a plain listing. Another store may just ignore what it was asked for.
  if (root === "ListVersionsResult" && (plain.fields.has("GenerationMarker") || plain.all("Version").length > 0))
    return plain;
  throw storeError(new S3Fault(status, "NotImplemented", `it sends a plain listing in place of a ${root}`));
}
