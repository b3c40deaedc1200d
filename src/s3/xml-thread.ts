import { answerCalls } from "../base/thread.ts";
import { parseTree } from "../base/xml-tree.ts";

const api = {
  /** As JSON, which the other side reads several times faster than it would a cloned tree. */
  parse: (bytes: Uint8Array): string => JSON.stringify(parseTree(bytes)),
};
export type XmlThreadApi = typeof api;

answerCalls(api);
