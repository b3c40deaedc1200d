import type { GatewayServices, Mount } from "../mount.ts";
import { UPLOADS_PREFIX } from "./offers.ts";
import { openUploads } from "./open.ts";

export function mount(gateway: GatewayServices): Mount {
  const services = { ...gateway, ...openUploads(gateway) };
  let listener: Promise<Mount["serve"]> | undefined;
  return {
    prefix: `${UPLOADS_PREFIX}/`,
    async serve(...request) {
      // Loaded on first use, since each thread would pay for it and many deployments never ask.
      listener ??= import("./listener.ts").then(({ uploadsListener }) =>
        uploadsListener(services, services.log, services.metrics.s3),
      );
      return (await listener)(...request);
    },
  };
}
