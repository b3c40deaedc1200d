// Reads what a request says. Nothing in it is passed over: a mistyped limit must never mean "no limit".
import type { IncomingMessage } from "node:http";
import { z } from "@hono/zod-openapi";
import type { HonoRequest } from "hono";
import { explain, PlimsollError } from "../base/errors.ts";
import { chunksOf } from "../objects/request-body.ts";

const MAX_BODY_BYTES = 64 * 1024;

export function readParams(request: HonoRequest): Record<string, string> {
  const params = Object.entries<string>(request.param());
  if (params.some(([, value]) => value.includes("\0"))) throw new PlimsollError("InvalidURI");
  return Object.fromEntries(params.map(([name, value]) => [name, value.normalize()]));
}

export function readQuery<Query>(request: HonoRequest, schema: z.ZodType<Query>): Query {
  const { searchParams } = new URL(request.url);
  const repeated = [...searchParams.keys()].find((name) => searchParams.getAll(name).length > 1);
  if (repeated !== undefined) throw new PlimsollError("InvalidArgument", `${repeated}: Give it only once.`);
  return validate(schema, Object.fromEntries(searchParams));
}

/** Reads the body as JSON, whatever its Content-Type. */
export async function readBody<Body>(
  request: IncomingMessage,
  schema: z.ZodType<Body>,
  maxBytes = MAX_BODY_BYTES,
): Promise<Body> {
  const chunks: Uint8Array[] = [];
  let sizeBytes = 0;
  // To its end even when it is too long, or the caller would see a broken connection and not the reason.
  for await (const chunk of chunksOf(request)) {
    sizeBytes += chunk.length;
    if (sizeBytes <= maxBytes) chunks.push(chunk);
  }
  if (sizeBytes > maxBytes)
    throw new PlimsollError("MaxMessageLengthExceeded", `A body may have at most ${maxBytes} bytes.`);
  // A PUT that has lost its body must not remove every limit.
  const mayBeEmpty = request.method !== "PUT" && request.method !== "PATCH";
  return validate(schema, sizeBytes === 0 && mayBeEmpty ? {} : parseJson(Buffer.concat(chunks)));
}

/** The pattern is given to the document, which would otherwise take the flag for a part of it. */
export const matching = (pattern: RegExp, rule: string) =>
  z.string().regex(pattern, rule).openapi({ pattern: pattern.source });

function parseJson(bytes: Uint8Array): unknown {
  try {
    return JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(bytes));
  } catch (error) {
    throw new PlimsollError("InvalidArgument", `The body is not JSON: ${explain(error)}.`);
  }
}

export function validate<Value>(schema: z.ZodType<Value>, input: unknown): Value {
  const { success, data, error } = schema.safeParse(input);
  if (success) return data;
  const issues = error.issues.map(({ path, message }) => [...path, message.replace(/\.$/, "")].join(": "));
  throw new PlimsollError("InvalidArgument", `${issues.join("; ")}.`);
}
