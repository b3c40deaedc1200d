import type { IncomingMessage, ServerResponse } from "node:http";
import type { Revocations } from "../access/revocations.ts";
import type { CoreServices } from "../api/api.ts";
import type { Db } from "../kernel/connect.ts";

type OnEveryThread = "clock" | "stores" | "objects" | "keyring" | "gate" | "vault" | "settings" | "log" | "metrics";

/** The services that every thread of the S3 listener has. */
export interface GatewayServices extends Pick<CoreServices, OnEveryThread | "publicUrl"> {
  db: Db;
  revocations: Pick<Revocations, "keep">;
}

/** Answers the requests to the S3 listener whose paths begin with `prefix`, which no bucket's name can match. */
export interface Mount {
  prefix: `/_${string}`;
  serve(message: IncomingMessage, response: ServerResponse, awaitsGoAhead: boolean): Promise<void>;
}

declare module "../kernel/feature.ts" {
  interface Feature {
    mount?(): Promise<{ mount(services: GatewayServices): Mount }>;
  }
}
