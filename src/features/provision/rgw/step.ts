import { AdminError, type PlimsollClient, type WorkOptions } from "../../../client/index.ts";
import type { S3Access } from "../../../content/stores/s3-client.ts";

/** A `note` only informs. A `skip` names something that the customer has in RGW and will lack in Plimsoll. */
export interface Step {
  tenant: string;
  action: "create" | "import" | "revoke" | "freeze" | "limit" | "adopt" | "note" | "skip";
  what: string;
  run?(options: WorkOptions): Promise<unknown>;
}

export type Draft = Omit<Step, "tenant">;

export interface Importer {
  admin: PlimsollClient;
  rgw: Pick<S3Access, "endpoint" | "region" | "credentials">;
  /** The bucket names that earlier owners of this run will take. */
  claimed: Map<string, string>;
  /** Limits become RGW's even where Plimsoll's are stricter. */
  loosens: boolean;
}

export const skip = (what: string): Draft => ({ action: "skip", what });
export const note = (what: string): Draft => ({ action: "note", what });

export const ifThere = <Item>(found: Promise<Item>): Promise<Item | undefined> =>
  found.catch((error) => (error instanceof AdminError && error.status === 404 ? undefined : Promise.reject(error)));
