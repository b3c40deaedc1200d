import { expect } from "vitest";
import { ADMIN_TOKEN, type Dialect } from "../support/deployment.ts";
import { startGateway } from "../support/gateway.ts";

export interface Answer {
  status: number;
  headers: Headers;
  body: any;
}

/** A gateway, and `call("POST /tenants", body)`, which speaks plain HTTP to its admin API. Text is sent as it is. */
export async function startAdmin(dialect: Dialect) {
  const gateway = await startGateway(dialect);
  async function call(route: string, body?: unknown, headers: Record<string, string> = {}): Promise<Answer> {
    const [method, path] = route.split(" ");
    const response = await fetch(`${gateway.adminUrl}/admin/v1${path}`, {
      method,
      headers: { authorization: `Bearer ${ADMIN_TOKEN}`, ...headers },
      body: typeof body === "string" ? body : JSON.stringify(body),
    });
    const text = await response.text();
    return { status: response.status, headers: response.headers, body: text && JSON.parse(text) };
  }
  return { ...gateway, call };
}

export function expectProblem({ status, headers, body }: Answer, expected: number, code: string, naming = ""): void {
  expect(body).toEqual({ title: expect.any(String), status: expected, code, detail: expect.stringContaining(naming) });
  expect(status).toBe(expected);
  expect(headers.get("content-type")).toBe("application/problem+json");
}
