// XML bodies are buffered and then parsed. This module bounds the memory for buffering and the time for parsing.

import { PlimsollError } from "../base/errors.ts";
import { FairLimiter } from "../base/fair-limiter.ts";
import { hashName } from "../base/name-hash.ts";
import { sharedWords } from "../base/shared-words.ts";
import { inSlice, nextSlice } from "../base/slices.ts";
import { Thread } from "../base/thread.ts";
import { XmlNode } from "../base/xml.ts";
import { type Payload, readWhole } from "../content/payload.ts";
import type { XmlThreadApi } from "./xml-thread.ts";

/** Above the longest list of 10,000 parts, and of 1,000 keys, that a client sends. */
const MAX_XML_BYTES = 4 * 2 ** 20;
/** Any connection may buffer this much, so a body this small is never refused for lack of memory. */
const UNCOUNTED_BYTES = 64 * 1024;
const MAX_HELD_BYTES_PER_TENANT = 16 * 2 ** 20;
const MAX_HELD_BYTES = 256 * 2 ** 20;
/** A longer document may take over 5 ms, and so is parsed on a worker thread. */
const PARSED_HERE_BYTES = 32 * 1024;

/** A tenant keeps at most one thread busy, so that another finds one free. */
const parsers = new FairLimiter(2, 1);
const ALL_TENANTS = 2 ** 16;
/** What the process holds for each tenant, by a hash of its id, and last for all. */
const heldBytes = sharedWords("XML bytes held", ALL_TENANTS + 1);

export async function readDocument(tenantId: string, payload: Payload): Promise<XmlNode> {
  const { sizeBytes } = payload;
  if (sizeBytes > MAX_XML_BYTES)
    throw new PlimsollError("MaxMessageLengthExceeded", "An XML body may have at most 4 MiB.");
  if (sizeBytes <= UNCOUNTED_BYTES) return read(tenantId, payload);
  try {
    if (hold(tenantId, sizeBytes)) return await read(tenantId, payload);
  } finally {
    hold(tenantId, -sizeBytes);
  }
  throw new PlimsollError("SlowDown", "Too many long XML bodies are arriving at once. Try again.", {
    limit: "xmlBodies",
    headers: { "retry-after": "1" },
  });
}

/** Tells whether what is now held is within both limits. */
function hold(tenantId: string, addedBytes: number): boolean {
  const add = (slot: number) => Atomics.add(heldBytes, slot, addedBytes) + addedBytes;
  const [ownBytes, allBytes] = [add(hashName(tenantId) % ALL_TENANTS), add(ALL_TENANTS)];
  return ownBytes <= MAX_HELD_BYTES_PER_TENANT && allBytes <= MAX_HELD_BYTES;
}

async function read(tenantId: string, payload: Payload): Promise<XmlNode> {
  const { bytes } = await readWhole(payload);
  if (bytes.length <= PARSED_HERE_BYTES) return inSlice(tenantId, () => XmlNode.parse(bytes));
  const json = await parsers.run(tenantId, bytes.length, () => parseOnThread(bytes));
  // It always waits, so that what the caller goes on to do with the document counts as part of this step.
  await nextSlice(tenantId);
  return new XmlNode(JSON.parse(json));
}

/** The thread ends once it has been idle for a while, which gives back all the memory that the parser took. */
async function parseOnThread(bytes: Buffer): Promise<string> {
  const thread = new Thread<XmlThreadApi>("s3/xml-thread.js");
  try {
    return await thread.call("parse", [bytes], [bytes.buffer as ArrayBuffer]);
  } finally {
    thread.release();
  }
}
