// The URL of a resumable slot speaks tus 1.0: the core protocol, with the termination and expiration extensions.
// https://tus.io/protocols/resumable-upload
import type { MiddlewareHandler } from "hono";
import { PlimsollError } from "../../base/errors.ts";
import { journaled } from "../../kernel/journal/journaled.ts";
import { MAX_OBJECT_BYTES } from "../../ledger/limits.ts";
import type { Slot } from "../../ledger/rows/slots.ts";
import { TUS_BODY_TYPE, TUS_VERSION } from "./offers.ts";
import { findSlot } from "./queries.ts";
import { offsetOf, slotGone } from "./resumable.ts";
import type { App, Call, UploadServices } from "./services.ts";
import { bodyOf, SLOT_PATH, slotIdOf } from "./slot-url.ts";
import { refOf } from "./slots.ts";

const SERVER_HEADERS = {
  "tus-resumable": TUS_VERSION,
  "tus-version": TUS_VERSION,
  "tus-extension": "termination,expiration",
  "tus-max-size": String(MAX_OBJECT_BYTES),
};

/** Those that a page on another origin must be able to read. */
export const TUS_HEADERS = [...Object.keys(SERVER_HEADERS), "upload-offset", "upload-length", "upload-expires"];

/** It must come before the CORS middleware, which answers OPTIONS. */
export const tusHeaders: MiddlewareHandler = (call, next) => {
  for (const [name, value] of Object.entries(SERVER_HEADERS)) call.env.outgoing.setHeader(name, value);
  return next();
};

const progressOf = (slot: Slot) => ({
  "upload-offset": String(offsetOf(slot)),
  "upload-length": String(slot.declaredBytes),
  ...(slot.state === "pending" && { "upload-expires": new Date(slot.expiresAtMs).toUTCString() }),
});

export function tusRoutes(app: App, services: UploadServices): void {
  const { db, slots, resumable, cutOffs } = services;
  // A client takes any offset that it is told as acknowledged, and may delete its file once that is the length.
  const reader = journaled(db.reader, db.committer.journal);

  async function liveSlot(call: Call) {
    const slotId = await slotIdOf(services, call);
    if (call.req.header("tus-resumable") !== TUS_VERSION)
      throw new PlimsollError("PreconditionFailed", `Send the header Tus-Resumable: ${TUS_VERSION}.`);
    await cutOffs.stored(slotId);
    const [slot, nowMs] = await Promise.all([findSlot(reader, slotId), reader.nowMs()]);
    if (slot.receivedBytes === null)
      throw new PlimsollError("MethodNotAllowed", "This slot takes one PUT. Ask for one with `resumable: true`.");
    if (slot.state === "rejected") throw slotGone(slot.reason);
    if (slot.state === "pending" && slot.expiresAtMs <= nowMs) throw slotGone("expired");
    return { slot, nowMs };
  }

  async function head(call: Call) {
    const { slot, nowMs } = await liveSlot(call);
    // A client that finds the offset at the length sends nothing more, so an empty file must become an object now.
    const latest = slot.declaredBytes === 0 ? await resumable.append(slot, () => [], 0, nowMs) : slot;
    return call.body(null, 200, progressOf(latest));
  }

  async function patch(call: Call) {
    const { slot, nowMs } = await liveSlot(call);
    const { "content-type": type, "content-length": length, "upload-offset": offset = "" } = call.req.header();
    if (type !== TUS_BODY_TYPE)
      throw new PlimsollError("UnsupportedMediaType", `Send the header Content-Type: ${TUS_BODY_TYPE}.`);
    if (!/^\d+$/.test(offset))
      throw new PlimsollError("InvalidArgument", "The header Upload-Offset must be a whole number of bytes.");
    if (Number(offset) !== slot.receivedBytes)
      throw new PlimsollError("OffsetMismatch", `The slot has ${slot.receivedBytes} bytes. Send from that offset.`);

    const appending = resumable.append(
      slot,
      () => bodyOf(call, slot.tenantId),
      length ? Number(length) : undefined,
      nowMs,
    );
    return call.body(null, 204, progressOf(await cutOffs.watch(slot.slotId, call.env.incoming.socket, appending)));
  }

  async function terminate(call: Call) {
    const { slot } = await liveSlot(call);
    const { state } = await slots.submitter(slot)("cancelSlot", refOf(slot));
    if (state === "ready") throw new PlimsollError("SlotClosed", "The upload has ended, and is now an object.");
    return call.body(null, 204);
  }

  const handlers = new Map(Object.entries({ HEAD: head, PATCH: patch, DELETE: terminate }));
  // Hono routes a HEAD as a GET.
  app.on(["GET", "POST", "PATCH", "DELETE"], SLOT_PATH, (call) => {
    const handle = handlers.get(call.req.header("x-http-method-override") ?? call.req.method);
    if (handle) return handle(call);
    throw new PlimsollError(
      "MethodNotAllowed",
      "This is the URL of an upload that exists already. Give it to a tus client as `uploadUrl`, not as `endpoint`.",
    );
  });
}
