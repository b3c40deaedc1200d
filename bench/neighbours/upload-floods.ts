// The ways in whose bodies have a framing of their own: chunks, forms and tus.

import { S3 } from "@aws-sdk/client-s3";
import { createPresignedPost } from "@aws-sdk/s3-presigned-post";
import { UNSIGNED_PAYLOAD } from "../../src/base/sigv4.ts";
import { TUS_BODY_TYPE, TUS_VERSION } from "../../src/features/uploads/offers.ts";
import { BOUNDARY, CLOSING, FORM_TYPE, openingOf } from "../../test/support/forms.ts";
import type { Request } from "../connection.ts";
import { KiB, MiB, sign, withSignedChunks } from "../load.ts";
import { type BusyTenant, LARGE, SMALL } from "./busy-tenant.ts";
import { times } from "./documents.ts";
import { cycled, type Flood, plainRequest } from "./flood.ts";

const TUS_CLIENTS = 32;

const repeating = (name: string, port: number, request: Request, clients?: number): Flood => ({
  name,
  port,
  clients,
  requestOf: () => request,
});

/** A PUT in HTTP's own chunks, of one byte each. */
function inHttpChunks(target: BusyTenant["full"], sizeBytes: number): Request {
  const body = { bytes: Buffer.from(`${"1\r\na\r\n".repeat(sizeBytes)}0\r\n\r\n`), sha256: UNSIGNED_PAYLOAD, md5: "" };
  const request = sign(target, { method: "PUT", key: "written", body });
  return {
    ...request,
    head: Buffer.from(String(request.head).replace(/content-length: \d+/, "transfer-encoding: chunked")),
  };
}

async function formFloods({ crowded: { port, credentials, bucket } }: BusyTenant): Promise<Flood[]> {
  const s3 = new S3({ endpoint: `http://127.0.0.1:${port}`, region: "us-east-1", credentials, forcePathStyle: true });
  const { url, fields } = await createPresignedPost(s3, { Bucket: bucket, Key: "written" });
  const posting = (label: string, file: Buffer, more = {}, clients?: number) => {
    const body = Buffer.concat([openingOf({ ...fields, ...more }), file, CLOSING]);
    return repeating(`PostObject: ${label}`, port, plainRequest("POST", url, FORM_TYPE, body), clients);
  };
  return [
    posting("4 KiB", SMALL.bytes),
    posting("16 MiB", LARGE.bytes, {}, 16),
    posting("1,200 fields", SMALL.bytes, Object.fromEntries(times(1200, (index) => [`x-ignore-${index}`, ""]))),
    posting("a file of broken boundaries", Buffer.alloc(MiB, `\r\n--${BOUNDARY.slice(0, -1)}`)),
  ];
}

/** Each client has a slot, and sends its file in PATCHes of this length. */
function tusFlood({ server, crowded }: BusyTenant, label: string, body: Buffer): Flood {
  const slots: { url: string; offset: number }[] = [];
  const slot = { key: "written", declaredBytes: 2 ** 32, resumable: true };
  return {
    name: `tus PATCH: ${label}`,
    port: server.port,
    clients: TUS_CLIENTS,
    async before() {
      while (slots.length < TUS_CLIENTS)
        slots.push({ url: (await server.admin.slots.create(crowded.bucket, slot)).url ?? "", offset: 0 });
    },
    requestOf(_, client) {
      const { url, offset } = cycled(slots, client);
      const headers = { "tus-resumable": TUS_VERSION, "content-type": TUS_BODY_TYPE, "upload-offset": String(offset) };
      return plainRequest("PATCH", url, headers, body);
    },
    onReply({ status }, client) {
      if (status === 204) cycled(slots, client).offset += body.length;
    },
  };
}

export async function uploadFloods(tenant: BusyTenant): Promise<Flood[]> {
  const { crowded, full } = tenant;
  const { port } = crowded;
  return [
    repeating("PutObject: signed chunks of 1 byte", port, withSignedChunks(crowded, SMALL.bytes, 1)),
    repeating("PutObject: HTTP chunks of 1 byte", port, inHttpChunks(crowded, 64 * KiB)),
    repeating("PutObject: HTTP chunks of 1 byte, refused", port, inHttpChunks({ ...full, bucket: "absent" }, 64 * KiB)),
    ...(await formFloods(tenant)),
    tusFlood(tenant, "1 byte", Buffer.alloc(1)),
    tusFlood(tenant, "4 MiB", LARGE.bytes.subarray(0, 4 * MiB)),
  ];
}
