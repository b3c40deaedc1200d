// Each feed is one task of the service's, so that a request carries the rows of many tenants, and an outage is one pause.
import { eventsAfter, readMark, tenantsBehind } from "../../db/queries/feeds.ts";
import { attempt } from "../../delivery/attempts.ts";
import { clickHouseQuery, EVENTS, type EventRow, insertion, SCHEMA, USAGE } from "../../delivery/clickhouse.ts";
import { type FeedRow, type FeedSink, listFeeds, readFeed, streamOf } from "../../delivery/feed.ts";
import { openMeterBatch } from "../../delivery/openmeter.ts";
import { type Post, post } from "../../delivery/post.ts";
import { secretOf } from "../../delivery/webhook.ts";
import type { FeedName, Mark } from "../../ledger/rows/delivery.ts";
import type { Job, Turn } from "../job.ts";

const EVERY_MS = 10_000;
const ROWS_PER_BATCH = 100;
const ROWS_PER_INSERT = 1000;
const EVENTS_PER_INSERT = 4000;
const TENANTS_PER_INSERT = 500;

/** `push` sends one batch and, if there may be more, returns the cursor of the next. */
const feedJob = (name: FeedName, push: (turn: Turn, feed: FeedSink) => Promise<string | undefined>): Job => ({
  name,
  role: "delivery",
  concurrency: 1,
  async run(turn) {
    const feed = (await listFeeds(turn.reader)).find(({ kind }) => kind === name);
    if (!feed) return { nextAtMs: null };
    const cursor = await push(turn, feed);
    return cursor === undefined ? { nextAtMs: turn.nowMs + EVERY_MS } : { cursor };
  },
});

export const openMeterFeed = feedJob("openmeter", async (turn, feed) => {
  const token = secretOf(turn.vault, feed);
  return (await pushUsage(turn, feed, ROWS_PER_BATCH, (rows) => openMeterBatch(feed, token, rows))) ? "" : undefined;
});

export const clickHouseFeed = feedJob("clickhouse", async (turn, feed) => {
  const password = secretOf(turn.vault, feed);
  const query = (sql: string) => clickHouseQuery(feed, password, sql);
  const { reader, tenantId } = turn;
  if ((await readMark(reader, tenantId, streamOf(feed))) === null) {
    for (const sql of SCHEMA) await send(turn, feed, query(sql));
    await turn.submit("recordDispatch", { marks: [{ ...streamOf(feed), tenantId, number: 0 }] });
  }
  const hasMoreUsage = await pushUsage(turn, feed, ROWS_PER_INSERT, (rows) => query(insertion(USAGE, rows)));
  const { events, marks, cursor } = await nextEvents(turn, feed);
  if (events.length > 0) await send(turn, feed, query(insertion(EVENTS, events)));
  if (marks.length > 0) await turn.submit("recordDispatch", { marks });
  return cursor ?? (hasMoreUsage ? "" : undefined);
});

/** Tells whether there may be more. The mark moves only after the sink has answered, so a crash repeats a batch. */
async function pushUsage(turn: Turn, feed: FeedSink, limit: number, postOf: (rows: FeedRow[]) => Post) {
  const { reader, tenantId } = turn;
  const { rows, position } = await readFeed(reader, (await readMark(reader, tenantId, streamOf(feed))) ?? 0, limit);
  if (rows.length === 0) return false;
  await send(turn, feed, postOf(rows));
  await turn.submit("recordDispatch", { marks: [{ ...streamOf(feed), tenantId, number: position }] });
  return rows.length === limit;
}

/** Goes round the tenants, and moves on from one that fills a batch, so that a busy one starves no other. */
async function nextEvents({ reader, cursor }: Turn, feed: FeedSink) {
  const events: EventRow[] = [];
  const marks: Mark[] = [];
  const tenants = await tenantsBehind(reader, streamOf(feed), cursor, TENANTS_PER_INSERT);
  for (const { tenantId, name, mark, lastEventNumber } of tenants) {
    const page = await eventsAfter(reader, tenantId, mark, EVENTS_PER_INSERT - events.length);
    events.push(...page.map((event) => ({ ...event, tenant: name })));
    // With none, they had passed their age before the feed was set.
    marks.push({ ...streamOf(feed), tenantId, number: page.at(-1)?.number ?? lastEventNumber });
    if (events.length === EVENTS_PER_INSERT) return { events, marks, cursor: tenantId };
  }
  if (tenants.length === TENANTS_PER_INSERT) return { events, marks, cursor: tenants.at(-1)?.tenantId };
  // A round that took several batches may have left some behind.
  return { events, marks, cursor: cursor === "" ? undefined : "" };
}

/** A failure is logged with the sink's own words, and then left to the scheduler. */
async function send(turn: Turn, feed: FeedSink, request: Post): Promise<void> {
  const { tenantId, nowMs: atMs, stopping } = turn;
  const about = { tenantId, atMs, target: feed.name, alertId: null };
  const { line, failure } = await attempt(about, () => post(request, stopping));
  if (!failure) return;
  if (!stopping.aborted) await turn.submit("recordDispatch", { attempts: [line] });
  throw failure;
}
