// URLs that download one object. They lead to the S3 listener or the store, and never to the console's origin.
import type { z } from "@hono/zod-openapi";
import type { CoreServices } from "../../api/api.ts";
import { PlimsollError } from "../../base/errors.ts";
import { encodeComponent, encodePath, Signer } from "../../base/sigv4.ts";
import { rfc3339 } from "../../base/time.ts";
import { directDownloadUrl } from "../../content/direct.ts";
import type { BucketRef } from "../../objects/catalog.ts";
import type { Download, NewDownload } from "./schemas.ts";

/** https://www.rfc-editor.org/rfc/rfc6266. The plain name is for clients that do not read the encoded one. */
const attachment = (filename: string) =>
  `attachment; filename="${filename.replace(/[^ -~]|["\\%]/gu, "_")}"; filename*=UTF-8''${encodeComponent(filename)}`;

/**
 * A browser folds away the segments `.` and `..`, and would ask for another key. With its slashes escaped the path is
 * one segment, which the gateway decodes before it checks the signature.
 */
const keepingDots = (url: string, path: string) =>
  /\/\.\.?(\/|$)/.test(path) ? url.replace(`${encodePath(path)}?`, `/${encodeComponent(path.slice(1))}?`) : url;

export async function issueDownload(
  { objects, stores, keyring, gate, clock, publicUrl }: CoreServices,
  bucket: BucketRef,
  { key, versionId, filename, expiresInSeconds, direct }: z.infer<typeof NewDownload>,
  /** The link ends if this owner's token is revoked. */
  tokenId?: string,
): Promise<Download> {
  if (direct && (await gate.terms.get(bucket.tenantId)).monthlyEgressBytes !== null) {
    throw new PlimsollError(
      "AccessDenied",
      "This tenant has an egress allowance, which a direct download would bypass. Ask without `direct`.",
    );
  }
  const version = await objects.catalog.version(bucket, key, versionId, false);
  if (!version || version.isMarker) throw new PlimsollError(versionId ? "NoSuchVersion" : "NoSuchKey");
  if (version.encryption && version.encryption !== "tenant") {
    throw new PlimsollError(
      "InvalidRequest",
      "This file is encrypted with your own key (SSE-C), which a link cannot carry. Download it with an S3 client that has the key.",
    );
  }

  const fromMs = clock.signingMs();
  const expiresAt = rfc3339(fromMs + expiresInSeconds * 1000);
  const disposition = filename && attachment(filename);
  if (direct) {
    const headers = { ...version.headers, ...(disposition && { "content-disposition": disposition }) };
    const url = await directDownloadUrl(stores, bucket.tenantId, { ...version, headers }, { fromMs, expiresInSeconds });
    if (url) {
      objects.reads.count(bucket, version.storageClass, 1, version.sizeBytes);
      return { url, expiresAt, direct: true };
    }
  }
  const path = `/${bucket.name}/${key}`;
  const query: [string, string][] = [];
  if (versionId) query.push(["versionId", versionId]);
  if (disposition) query.push(["response-content-disposition", disposition]);
  const signer = new Signer(keyring.linkCredentials(bucket.tenantId, tokenId), "us-east-1");
  const url = signer.presign({ method: "GET", origin: publicUrl(), path, query, expiresInSeconds }, fromMs);
  return { url: keepingDots(url, path), expiresAt, direct: false };
}
