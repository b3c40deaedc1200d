import { classOfWrite } from "../../objects/classes.ts";
import type { GatewayServices } from "../mount.ts";
import { cutOffs } from "./cut-offs.ts";
import { Offers } from "./offers.ts";
import { ResumableUploads } from "./resumable.ts";
import { Slots } from "./slots.ts";

/** They keep nothing in memory but what all threads share, so each thread opens its own. */
export function openUploads({ db, stores, objects, gate, vault, publicUrl }: GatewayServices) {
  const slots = new Slots(db.committer, stores, objects.intake);
  const classOf = async (tenantId: string, asked: string) =>
    classOfWrite(stores, (await gate.terms.get(tenantId)).plan, asked);
  const resumable = new ResumableUploads(db, objects.intake, objects.outflow);
  return { slots, resumable, cutOffs, offers: new Offers(db.committer, slots, vault, classOf, publicUrl) };
}
