// Serves the console, which is built from console/.
import { readdir, readFile } from "node:fs/promises";
import { promisify } from "node:util";
import { gzip } from "node:zlib";
import { getMimeType } from "hono/utils/mime";
import type { AdminApp } from "./api.ts";
import { pagePolicy } from "./page-policy.ts";

const FOLDER = new URL("../../dist/console/", import.meta.url);
const PAGE = "index.html";

const HEADERS = {
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
  "referrer-policy": "same-origin",
  "x-content-type-options": "nosniff",
  vary: "accept-encoding",
};

async function readFiles() {
  const names = [PAGE, ...(await readdir(new URL("assets/", FOLDER))).map((name) => `assets/${name}`)];
  const files = names.map(async (name) => {
    const plain = await readFile(new URL(name, FOLDER));
    return [name, { plain, gzipped: await promisify(gzip)(plain) }] as const;
  });
  return new Map(await Promise.all(files));
}

export function consolePageRoutes(app: AdminApp, publicUrl: () => string): void {
  // The files are read on the first request, since many servers never serve the console.
  let files: Awaited<ReturnType<typeof readFiles>> | undefined;

  for (const path of ["/", "/console"]) app.get(path, (context) => context.redirect("/console/"));
  app.get("/console/*", async (context) => {
    const asked = context.req.path.slice("/console/".length);
    // The console is a single-page app, so every path but an asset's serves the same page.
    const name = asked.startsWith("assets/") ? asked : PAGE;
    files ??= await readFiles();
    const file = files.get(name);
    if (!file) return context.notFound();
    const takesGzip = /\bgzip\b/.test(context.req.header("accept-encoding") ?? "");
    return context.body(takesGzip ? file.gzipped : file.plain, 200, {
      ...HEADERS,
      "content-security-policy": pagePolicy("'self'", new URL(publicUrl())),
      ...(takesGzip && { "content-encoding": "gzip" }),
      "content-type": getMimeType(name) ?? "application/octet-stream",
      // An asset's name holds a hash of its content.
      "cache-control": name === PAGE ? "no-cache" : "max-age=31536000, immutable",
    });
  });
}
