// Serves the page that a grant's URL opens, and the upload module that it imports. Both are built from web/.
import { readdirSync, readFileSync } from "node:fs";
import { extname } from "node:path";
import { canBeNamed, pagePolicy } from "../../api/page-policy.ts";
import { UPLOADS_PREFIX } from "./offers.ts";
import type { App, Call, UploadServices } from "./services.ts";

const WEB = new URL("../../../dist/web/", import.meta.url);

const CONTENT_TYPES: Record<string, string> = {
  ".css": "text/css; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".svg": "image/svg+xml",
};

const HEADERS = { "cache-control": "no-cache", "x-content-type-options": "nosniff" };

function policyFor(page: URL, uploads: URL): string {
  // Tenants' own files are served from this origin, so 'self' would let any of them run here.
  // There is no scheme, since a proxy may have ended TLS. A browser then takes the page's own.
  const home = page.host + UPLOADS_PREFIX;
  const assets = canBeNamed(page) ? `${home}/drop/ ${home}/upload.js` : "'self'";
  return pagePolicy(assets, uploads);
}

/** Where a link was meant to lead, if a mail or chat program has cut it short, added to it, or escaped its `#`. */
export function repairedLink({ req }: Call): string | undefined {
  if (req.method !== "GET" || !req.header("accept")?.includes("text/html")) return undefined;
  const rest = new URL(req.url).pathname.slice(UPLOADS_PREFIX.length + 1);
  if (!rest.startsWith("drop") && !"drop".startsWith(rest)) return undefined;
  const [, token] = /%(?:25)*23([\w.%]+)/.exec(rest) ?? [];
  // A browser keeps the fragment that it has, unless the redirect gives one.
  return `${UPLOADS_PREFIX}/drop${token ? `#${token}` : ""}`;
}

export function dropPageRoutes(app: App, { offers }: UploadServices): void {
  const read = (path: string) => readFileSync(new URL(path, WEB), "utf8");

  for (const path of ["upload.js", ...readdirSync(new URL("drop/", WEB)).map((name) => `drop/${name}`)]) {
    const type = CONTENT_TYPES[extname(path)];
    if (!type) continue;
    const text = read(path);
    app.get(`/${path}`, (call) => call.body(text, 200, { ...HEADERS, "content-type": type }));
  }

  const page = read("drop/index.html");
  app.get("/drop", (call) =>
    call.body(page, 200, {
      ...HEADERS,
      "content-type": "text/html; charset=utf-8",
      "content-security-policy": policyFor(new URL(call.req.url), new URL(offers.publicUrl())),
      "referrer-policy": "no-referrer",
      // A tenant's page that opened this one could otherwise read the token from its address.
      "cross-origin-opener-policy": "same-origin",
    }),
  );
}
