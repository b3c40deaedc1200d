// `npm run bench` runs every section, and `npm run bench -- memory store` only those.

import { availableParallelism, machine } from "node:os";
import { lacks, type Program } from "../test/support/programs.ts";
import { adoption } from "./sections/adoption.ts";
import { cache, cacheFar } from "./sections/cache.ts";
import { clearing } from "./sections/clearing.ts";
import { clients, clientsFar } from "./sections/clients.ts";
import { consolePages } from "./sections/console.ts";
import { delimiters } from "./sections/delimiters.ts";
import { embedded } from "./sections/embedded.ts";
import { encryption } from "./sections/encryption.ts";
import { events } from "./sections/events.ts";
import { features } from "./sections/features.ts";
import { feeds } from "./sections/feeds.ts";
import { folders } from "./sections/folders.ts";
import { journal } from "./sections/journal.ts";
import { limits } from "./sections/limits.ts";
import { listing } from "./sections/listing.ts";
import { locks } from "./sections/locks.ts";
import { memory, resumable, resumableOnS3 } from "./sections/memory.ts";
import { neighbours } from "./sections/neighbours.ts";
import { packs } from "./sections/packs.ts";
import { policy } from "./sections/policy.ts";
import { postgres } from "./sections/postgres.ts";
import { protocol } from "./sections/protocol.ts";
import { reconcile, reconcileUnderTraffic } from "./sections/reconcile.ts";
import { recovery } from "./sections/recovery.ts";
import { scale } from "./sections/scale.ts";
import { stalls } from "./sections/stalls.ts";
import { closing, statements } from "./sections/statements.ts";
import { store } from "./sections/store.ts";
import { syncs } from "./sections/syncs.ts";
import { terms } from "./sections/terms.ts";
import { threads } from "./sections/threads.ts";
import { uploads } from "./sections/uploads.ts";
import { watch } from "./sections/watch.ts";
import { stopAll } from "./targets.ts";

const SECTION_LIMIT_MS = 10 * 60_000;

const SECTIONS: Record<string, { run(): Promise<void>; needs: Program[] }> = {
  embedded: { run: embedded, needs: ["radosgw"] },
  threads: { run: threads, needs: [] },
  memory: { run: memory, needs: [] },
  resumable: { run: resumable, needs: [] },
  "resumable-s3": { run: resumableOnS3, needs: ["radosgw"] },
  stalls: { run: stalls, needs: [] },
  reconcile: { run: reconcile, needs: [] },
  "reconcile-traffic": { run: reconcileUnderTraffic, needs: [] },
  watch: { run: watch, needs: ["radosgw", "rclone"] },
  postgres: { run: postgres, needs: ["initdb"] },
  store: { run: store, needs: ["radosgw"] },
  packs: { run: packs, needs: ["radosgw"] },
  cache: { run: cache, needs: ["radosgw"] },
  "cache-far": { run: cacheFar, needs: ["radosgw"] },
  clients: { run: clients, needs: ["radosgw", "rclone", "restic", "aws"] },
  "clients-far": { run: clientsFar, needs: ["radosgw", "rclone", "restic", "aws"] },
  recovery: { run: recovery, needs: ["initdb"] },
  journal: { run: journal, needs: ["radosgw"] },
  adoption: { run: adoption, needs: ["radosgw"] },
  uploads: { run: uploads, needs: ["radosgw"] },
  folders: { run: folders, needs: [] },
  clearing: { run: clearing, needs: [] },
  locks: { run: locks, needs: [] },
  encryption: { run: encryption, needs: [] },
  events: { run: events, needs: [] },
  listing: { run: listing, needs: [] },
  delimiters: { run: delimiters, needs: ["radosgw"] },
  syncs: { run: syncs, needs: ["strace"] },
  scale: { run: scale, needs: [] },
  statements: { run: statements, needs: [] },
  closing: { run: closing, needs: [] },
  terms: { run: terms, needs: [] },
  console: { run: consolePages, needs: ["chromium"] },
  feeds: { run: feeds, needs: ["clickhouse-server"] },
  limits: { run: limits, needs: ["initdb"] },
  neighbours: { run: neighbours, needs: [] },
  policy: { run: policy, needs: [] },
  protocol: { run: protocol, needs: [] },
  features: { run: features, needs: [] },
};

async function abandon(reason: string): Promise<never> {
  console.error(reason);
  await stopAll();
  process.exit(1);
}

process.on("SIGINT", () => void abandon("Interrupted."));
console.log(`Node ${process.version} on ${availableParallelism()} ${machine()} cores`);

for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(SECTIONS)) {
  const section =
    SECTIONS[name] ??
    (await abandon(`There is no section "${name}". Choose from ${Object.keys(SECTIONS).join(", ")}.`));
  console.log(`\n## ${name}`);
  if (lacks(...section.needs)) {
    console.log(`\nSkipped: it needs ${section.needs.join(", ")}, which .ci/run installs.`);
    continue;
  }
  const limit = setTimeout(() => void abandon(`${name} did not finish in ten minutes.`), SECTION_LIMIT_MS);
  try {
    await section.run();
  } finally {
    clearTimeout(limit);
    await stopAll();
  }
}
