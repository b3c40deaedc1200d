import type { BucketRef } from "../objects/catalog.ts";
import type { ObjectTarget } from "../objects/intake.ts";
import type { Call } from "./call.ts";
import { writeConditions } from "./conditions.ts";
import { descriptionOf, settleClass } from "./description.ts";
import { settleEncryption } from "./encryption.ts";
import { authorizeLock } from "./locks.ts";

/** Checks the lock that a new object asks for, and gives it its storage class and its encryption. */
export async function settleTarget(call: Call, target: ObjectTarget): Promise<void> {
  const { bucket, key } = target;
  authorizeLock(call, bucket, key, target);
  await settleClass(call, bucket, target);
  await settleEncryption(call, bucket, target);
}

/** The object that a PUT or a copy writes, as its URL and headers describe it. */
export async function targetOf(call: Call, bucket: BucketRef): Promise<ObjectTarget> {
  const { request } = call;
  const target: ObjectTarget = {
    bucket,
    key: request.key,
    conditions: writeConditions(request),
    ...descriptionOf(request),
  };
  await settleTarget(call, target);
  return target;
}
