// Parses a request strictly. Unknown fields are errors, since a mistyped limit must never mean "no limit".

import type { IncomingMessage } from "node:http";
import { z } from "@hono/zod-openapi";
import type { HonoRequest } from "hono";
import { explain, PlimsollError } from "../base/errors.ts";
import { parseJson } from "../base/json.ts";
import { inSlice } from "../base/slices.ts";
import { chunksOf } from "../objects/request-body.ts";
import { describeIssue } from "./issue-words.ts";

const MAX_BODY_BYTES = 64 * 1024;
const MAX_ISSUES_SHOWN = 20;

export function readParams(request: HonoRequest): Record<string, string> {
  const params = Object.entries<string>(request.param());
  if (params.some(([, value]) => value.includes("\0"))) throw new PlimsollError("InvalidURI");
  return Object.fromEntries(params.map(([name, value]) => [name, value.normalize()]));
}

export function readQuery<Query>(request: HonoRequest, schema: z.ZodType<Query>): Query {
  const { searchParams } = new URL(request.url);
  const seen = new Set<string>();
  const repeated = [...searchParams.keys()].find((name) => seen.size === seen.add(name).size);
  if (repeated !== undefined) throw new PlimsollError("InvalidArgument", `${repeated}: Give it only once.`);
  return validate(schema, Object.fromEntries(searchParams));
}

/** Reads the body as JSON, whatever its Content-Type. It is parsed in the slices of `tenantId`. */
export async function readBody<Body>(
  request: IncomingMessage,
  schema: z.ZodType<Body>,
  maxBytes = MAX_BODY_BYTES,
  tenantId = "",
): Promise<Body> {
  const checkSize = (sizeBytes: number) => {
    if (sizeBytes > maxBytes)
      throw new PlimsollError("MaxMessageLengthExceeded", `A body may have at most ${maxBytes} bytes.`);
  };
  checkSize(Number(request.headers["content-length"]));
  const chunks: Uint8Array[] = [];
  let sizeBytes = 0;
  for await (const chunk of chunksOf(request)) {
    sizeBytes += chunk.length;
    checkSize(sizeBytes);
    chunks.push(chunk);
  }
  // A PUT that has lost its body must not remove every limit.
  const mayBeEmpty = request.method !== "PUT" && request.method !== "PATCH";
  if (sizeBytes === 0 && mayBeEmpty) return validate(schema, {});
  const json = await inSlice(tenantId, () => jsonIn(Buffer.concat(chunks)));
  return inSlice(tenantId, () => validate(schema, json));
}

/** The pattern is passed to OpenAPI explicitly, or the generator would include the regex flags in it. */
export const matching = (pattern: RegExp, rule: string) =>
  z.string().regex(pattern, rule).openapi({ pattern: pattern.source });

function jsonIn(bytes: Uint8Array): unknown {
  try {
    return parseJson(bytes);
  } catch (error) {
    throw new PlimsollError("InvalidArgument", `The body ${explain(error)}.`);
  }
}

export function validate<Value>(schema: z.ZodType<Value>, input: unknown): Value {
  const { success, data, error } = schema.safeParse(input, { error: describeIssue });
  if (success) return data;
  const issues = error.issues
    .slice(0, MAX_ISSUES_SHOWN)
    .map(({ path, message }) => [...path, message.replace(/\.$/, "")].join(": "));
  if (error.issues.length > issues.length) issues.push(`and ${error.issues.length - issues.length} more`);
  throw new PlimsollError("InvalidArgument", `${issues.join("; ")}.`);
}
