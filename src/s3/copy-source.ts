import { PlimsollError } from "../base/errors.ts";
import { checkKey, decode, parseQuery, type S3Request, splitOnce } from "./request.ts";

/** What `x-amz-copy-source` names. */
export function copySourceOf(request: S3Request) {
  const [path, query] = splitOnce(Buffer.from(request.header("x-amz-copy-source") ?? "", "latin1").toString(), "?");
  const [bucketName, key] = splitOnce(decode(path).replace(/^\//, ""), "/");
  if (!bucketName || !key) throw new PlimsollError("InvalidArgument", "x-amz-copy-source must be BUCKET/KEY.");
  checkKey(key);
  const params = parseQuery(query);
  // To drop the rest of an unescaped key would copy another object.
  if (params.some(([name]) => name !== "versionId"))
    throw new PlimsollError("InvalidArgument", "x-amz-copy-source takes only ?versionId=. Write a key's ? as %3F.");
  return { bucketName, key, versionId: params.at(-1)?.[1] };
}
