import type { HttpBindings } from "@hono/node-server";
import type { Context, Hono } from "hono";
import type { Gate } from "../../access/gate.ts";
import type { Revocations } from "../../access/revocations.ts";
import type { Signable, Vault } from "../../access/vault.ts";
import { ownerOfId } from "../../base/ids.ts";
import type { Db } from "../../kernel/connect.ts";
import type { cutOffs } from "./cut-offs.ts";
import type { Offers } from "./offers.ts";
import type { ResumableUploads } from "./resumable.ts";
import type { Slots } from "./slots.ts";

export type App = Hono<{ Bindings: HttpBindings }>;
export type Call = Context<{ Bindings: HttpBindings }>;

export interface UploadServices {
  db: Db;
  vault: Vault;
  gate: Gate;
  revocations: Pick<Revocations, "keep">;
  slots: Slots;
  resumable: ResumableUploads;
  cutOffs: typeof cutOffs;
  offers: Offers;
}

/** Returns the id that a signed token names, within the rate limits. A forged one never reaches the database. */
export async function admit(
  { gate, vault }: UploadServices,
  call: Call,
  kind: Signable,
  token: string | undefined,
  forged: () => Error,
): Promise<string> {
  const id = await gate.authenticate(
    call.env.incoming,
    async () => vault.verify(kind, token ?? "") ?? Promise.reject(forged()),
  );
  await gate.admit(ownerOfId(id));
  call.header("cache-control", "no-store");
  return id;
}
