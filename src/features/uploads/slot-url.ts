import { PlimsollError } from "../../base/errors.ts";
import { PacedMessage } from "../../base/paced-message.ts";
import { chunksOf } from "../../objects/request-body.ts";
import { describeSlot } from "./offers.ts";
import { findSlot } from "./queries.ts";
import { type App, admit, type Call, type UploadServices } from "./services.ts";

const forged = () =>
  new PlimsollError("AccessDenied", "This is not the URL of a slot. Check that it was copied whole.");

export const SLOT_PATH = "/slots/:token";

export const slotIdOf = (services: UploadServices, call: Call) =>
  admit(services, call, "slot", call.req.param("token"), forged);

/** Tells a client that waits for `100 Continue` to send it. */
export function bodyOf({ env: { incoming, outgoing } }: Call, tenantId: string) {
  if (incoming.headers.expect !== undefined) outgoing.writeContinue();
  PacedMessage.noteSender(incoming, tenantId);
  return chunksOf(incoming, tenantId);
}

/** With the disk store, this stands in for the store's presigned URL. */
export function slotRoutes(app: App, services: UploadServices): void {
  const { reader } = services.db;

  app.put(SLOT_PATH, async (call) => {
    const slot = await findSlot(reader, await slotIdOf(services, call));
    if (slot.receivedBytes !== null)
      throw new PlimsollError(
        "MethodNotAllowed",
        "This slot is resumable. Send its file with PATCH, as a tus client does.",
      );
    if (slot.expiresAtMs <= (await reader.nowMs()))
      throw new PlimsollError("AccessDenied", "The URL has expired. Ask for a new slot.");
    const { incoming } = call.env;
    const length = incoming.headers["content-length"];
    if (length === undefined) throw new PlimsollError("MissingContentLength", "The header content-length is missing.");

    const awaitsGoAhead = incoming.headers.expect !== undefined;
    const claims = { md5: call.req.header("content-md5") };
    const settled = await services.slots.receive(slot, {
      sizeBytes: Number(length),
      awaitsGoAhead,
      open: () => bodyOf(call, slot.tenantId),
      checksumAlgorithm: null,
      claims,
    });
    return call.json(describeSlot(settled));
  });
}
