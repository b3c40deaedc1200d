// Parses XML into plain data, within limits of depth and size.
import { parseXml, XmlElement, XmlText } from "@rgrove/parse-xml";
import { explain, PlimsollError } from "./errors.ts";

/** S3's deepest document has 6 levels. */
const MAX_DEPTH = 32;
/** A list of 10,000 parts with their checksums has 40,001. */
const MAX_ELEMENTS = 100_000;

export interface XmlTree {
  name: string;
  children: (XmlTree | string)[];
}

const tooDeep = () => new PlimsollError("MalformedXML", `XML may be nested at most ${MAX_DEPTH} deep.`);

export function parseTree(bytes: Uint8Array): XmlTree {
  try {
    // XML reads every line ending as LF. The parser would see to that too, in quadratic time.
    const text = new TextDecoder("utf-8", { fatal: true }).decode(bytes).replace(/\r\n?/g, "\n");
    checkElementCount(text);
    const { root } = parseXml(text.trimStart());
    if (!root) throw new Error("there is no root element");
    return treeOf(root, 1);
  } catch (error) {
    if (error instanceof PlimsollError) throw error;
    // The parser recurses, and has run out of stack.
    if (error instanceof RangeError) throw tooDeep();
    throw new PlimsollError("MalformedXML", `The body is not well-formed XML: ${explain(error).split("\n")[0]}`);
  }
}

/** Checks the limit before parsing, since a parsed element takes fifty times the memory of its text. */
function checkElementCount(text: string): void {
  let count = 0;
  for (let at = text.indexOf("<"); at >= 0; at = text.indexOf("<", at + 1)) {
    if (text[at + 1] !== "/" && ++count > MAX_ELEMENTS)
      throw new PlimsollError("MalformedXML", "XML may have at most 100,000 elements.");
  }
}

function treeOf(element: XmlElement, depth: number): XmlTree {
  if (depth > MAX_DEPTH) throw tooDeep();
  const children: XmlTree["children"] = [];
  for (const child of element.children) {
    if (child instanceof XmlElement) children.push(treeOf(child, depth + 1));
    else if (child instanceof XmlText) children.push(child.text);
  }
  // Without its namespace's prefix, which some serializers write.
  return { name: element.name.slice(element.name.indexOf(":") + 1), children };
}
