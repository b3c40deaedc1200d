// A form signs its policy and nothing else. https://docs.aws.amazon.com/AmazonS3/latest/API/sigv4-authentication-HTTPPOST.html
import { createHmac } from "node:crypto";
import type { Caller } from "../access/keyring.ts";
import { PlimsollError } from "../base/errors.ts";
import { ALGORITHM, UNSIGNED_PAYLOAD } from "../base/sigv4.ts";
import type { Form } from "./form.ts";
import { type FindCaller, isSameSignature, parseCredential, type Signed } from "./signed.ts";

interface SignatureFields {
  accessKeyId: string;
  signature: string;
  sign(caller: Caller, policy: string): string;
}

export async function authenticateForm(form: Form, findCaller: FindCaller): Promise<Signed> {
  await form.readFields();
  const { fields } = form;
  if (!fields.has("policy")) throw new PlimsollError("AccessDenied", "The form needs a policy, before its file.");
  const required = (name: string) => {
    const value = fields.get(name);
    if (!value) throw new PlimsollError("InvalidArgument", `The form needs the field ${name}, before its file.`);
    return value;
  };
  const { accessKeyId, signature, sign } = (fields.has("awsaccesskeyid") ? version2 : version4)(required);
  const caller = await findCaller(accessKeyId);
  if (!caller) throw new PlimsollError("InvalidAccessKeyId");
  if (!isSameSignature(sign(caller, required("policy")), signature)) throw new PlimsollError("SignatureDoesNotMatch");
  return { tenantId: caller.tenantId, caller, payloadHash: UNSIGNED_PAYLOAD };
}

/** Signature Version 2, which boto3 uses for forms by default. */
const version2 = (field: (name: string) => string): SignatureFields => ({
  accessKeyId: field("awsaccesskeyid"),
  signature: field("signature"),
  sign: ({ credentials }, policy) => createHmac("sha1", credentials.secretAccessKey).update(policy).digest("base64"),
});

function version4(field: (name: string) => string): SignatureFields {
  if (field("x-amz-algorithm") !== ALGORITHM)
    throw new PlimsollError("InvalidArgument", `x-amz-algorithm must be ${ALGORITHM}.`);
  const [accessKeyId, scope] = parseCredential(field("x-amz-credential"), field("x-amz-date"), "InvalidArgument");
  return {
    accessKeyId,
    signature: field("x-amz-signature"),
    sign: (caller, policy) => caller.signingKey(scope).signText(policy),
  };
}
