import type { XmlFields } from "../base/xml.ts";

export const ownerOf = ({ tenantId }: { tenantId: string }): XmlFields => ({ ID: tenantId, DisplayName: tenantId });
