import { PlimsollError } from "./errors.ts";
import { hasTime, nextSlice } from "./slices.ts";
import { parseTree, type XmlTree } from "./xml-tree.ts";

const ENTITIES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };
/** By character code. A parser would turn a bare CR into LF, so control characters go as references, as they do from S3. */
const REFERENCES = Array.from({ length: 64 }, (_, code) =>
  code < 0x20 ? `&#x${code.toString(16)};` : ENTITIES[String.fromCharCode(code)],
);

/** A listing has thousands of short texts, for which a regular expression takes twice as long. */
function escapeText(text: string): string {
  let escaped = "";
  let doneTo = 0;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    const reference = code < REFERENCES.length && REFERENCES[code];
    if (!reference) continue;
    escaped += text.slice(doneTo, at) + reference;
    doneTo = at + 1;
  }
  return escaped + text.slice(doneTo);
}

export interface XmlFields {
  [name: string]: XmlValue | readonly XmlValue[];
}
type XmlValue = string | number | boolean | XmlFields | null | undefined;

/**
 * One element for each field: an array repeats it, and null or undefined leaves it out. The field
 * with an empty name has no tags of its own, which lets elements alternate. All text is escaped.
 */
export function renderElements(fields: XmlFields): string {
  let xml = "";
  for (const name in fields) {
    const value = fields[name];
    if (!Array.isArray(value)) xml += renderElement(name, value as XmlValue);
    else for (const item of value) xml += renderElement(name, item);
  }
  return xml;
}

/** As `renderElements`, for a document. Each element inside its root is a step in the tenant's slices. */
export async function renderInSlices(tenantId: string, document: XmlFields): Promise<string> {
  const [root, fields] = Object.entries(document)[0] ?? [];
  if (typeof fields !== "object" || fields === null) return renderElements(document);
  let xml = "";
  for (const [name, value] of Object.entries(fields)) {
    for (const item of Array.isArray(value) ? value : [value]) {
      if (!hasTime(tenantId)) await nextSlice(tenantId);
      xml += renderElement(name, item);
    }
  }
  return `<${root}>${xml}</${root}>`;
}

function renderElement(name: string, value: XmlValue): string {
  if (value === undefined || value === null) return "";
  const content =
    typeof value === "string" ? escapeText(value) : typeof value === "object" ? renderElements(value) : value;
  return name ? `<${name}>${content}</${name}>` : String(content);
}

const textOf = (node: XmlTree | string): string =>
  typeof node === "string" ? node : node.children.map(textOf).join("");

/** An element of a parsed document. Text is never trimmed or turned into numbers: keys are bytes. */
export class XmlNode {
  constructor(private readonly element: XmlTree) {}

  static parse(bytes: Uint8Array): XmlNode {
    return new XmlNode(parseTree(bytes));
  }

  get name(): string {
    return this.element.name;
  }

  /** The text inside it. */
  get content(): string {
    return textOf(this.element);
  }

  /** The names of the elements directly inside it. */
  get childNames(): string[] {
    return this.element.children.flatMap((child) => (typeof child === "string" ? [] : child.name));
  }

  /** In the document's order. */
  all(...names: string[]): XmlNode[] {
    return this.#children(...names).map((child) => new XmlNode(child));
  }

  text(name: string): string | undefined {
    const [child] = this.#children(name);
    return child && textOf(child);
  }

  requiredText(name: string): string {
    const text = this.text(name);
    if (text === undefined) throw new PlimsollError("MalformedXML", `<${this.name}> has no <${name}>.`);
    return text;
  }

  #children(...names: string[]): XmlTree[] {
    return this.element.children.filter(
      (child): child is XmlTree => typeof child !== "string" && names.includes(child.name),
    );
  }
}
