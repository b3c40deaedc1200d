import type { Startup } from "../startup.ts";
import type { Offers } from "./offers.ts";
import { openUploads } from "./open.ts";
import type { ResumableUploads } from "./resumable.ts";
import type { Slots } from "./slots.ts";

declare module "../../kernel/feature.ts" {
  interface FeatureServices {
    slots: Slots;
    resumable: ResumableUploads;
    offers: Offers;
  }
}

export const startup: Startup = {
  open: async (core) => openUploads(core),
  // An application that only asks for slots sends nothing to the S3 listener.
  wantsStore: (url) => url.endsWith("/slots"),
};
