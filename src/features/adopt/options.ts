import type { ConfirmOptions } from "../../cli/confirm.ts";
import type { ForeignOptions } from "../../cli/foreign.ts";
import type { RemoteOptions } from "../../cli/options.ts";

export interface AdoptOptions extends RemoteOptions, ForeignOptions, ConfirmOptions {
  bucket?: string;
  tenant?: string;
  by?: string;
  keepPrefix?: boolean;
  overLimits?: boolean;
  tags: boolean;
}
