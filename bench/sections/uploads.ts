import { randomBytes, randomUUID } from "node:crypto";
import { setTimeout as wait } from "node:timers/promises";
import { figure, median, printTable } from "../compare.ts";
import type { Request } from "../connection.ts";
import { secondsOf } from "../latency.ts";
import { BUCKET, drive, KiB } from "../load.ts";
import { ADMIN_TOKEN, inFrontOf, type Plimsoll, startCeph, startPlimsoll } from "../targets.ts";

const CONNECTIONS = 64;
const SIZE_BYTES = 4 * KiB;

interface Issued {
  id: string;
  url: string;
}

function plain(method: string, url: string, body: Buffer, headers = ""): Request {
  const { host, pathname, search } = new URL(url);
  const head = `${method} ${pathname}${search} HTTP/1.1\r\nhost: ${host}\r\n${headers}content-length: ${body.length}\r\n\r\n`;
  return { head: Buffer.from(head), body, isHead: false, keepsBody: true };
}

const listenerOf = (url: string) => ({ name: url, port: Number(new URL(url).port) });

const post = ({ adminUrl }: Plimsoll, path: string, body: object) =>
  plain(
    "POST",
    `${adminUrl}/admin/v1${path}`,
    Buffer.from(JSON.stringify(body)),
    `authorization: Bearer ${ADMIN_TOKEN}\r\n`,
  );

async function issue(gateway: Plimsoll, count: number, expiresInSeconds: number) {
  const slots: Issued[] = [];
  const request = () =>
    post(gateway, `/buckets/${BUCKET}/slots`, { key: randomUUID(), declaredBytes: SIZE_BYTES, expiresInSeconds });
  const perSecond = await drive(
    listenerOf(gateway.adminUrl),
    Array.from({ length: count }, request),
    CONNECTIONS,
    (reply) => {
      slots.push(JSON.parse(reply.body.toString()));
      return reply.status === 201;
    },
  );
  return { slots, perSecond };
}

/** Issues slots, uploads to each, and completes each. */
async function timeSlots(gateway: Plimsoll, count: number): Promise<number[]> {
  const { slots, perSecond } = await issue(gateway, count, 600);
  const body = randomBytes(SIZE_BYTES);
  const uploads = slots.map(({ url }) => plain("PUT", url, body));
  const completes = slots.map(({ id }) => post(gateway, `/slots/${id}/complete`, {}));
  return [
    perSecond,
    await drive(listenerOf(slots[0]?.url ?? ""), uploads, CONNECTIONS),
    await drive(listenerOf(gateway.adminUrl), completes, CONNECTIONS, (reply) =>
      reply.body.includes('"state":"ready"'),
    ),
  ];
}

/** The slots are issued by a process that runs no sweep, and have all expired when one that does is started. */
async function timeSweep(count: number): Promise<number> {
  console.error(`  issuing ${figure(count)} slots`);
  const issuer = await startPlimsoll("Issuer", { workers: "usage-rollup" });
  await issue(issuer, count, 1);
  await wait(1000);
  const { admin } = await issuer.restart({ workers: "all" });
  return secondsOf(async () => {
    while ((await admin.stats.bucket(BUCKET)).reservedObjects > 0) await wait(50);
  });
}

/** Slots over the admin API. With the disk store the upload settles a slot; with an S3 store, `complete` does. */
export async function uploads(): Promise<void> {
  const embedded = await startPlimsoll("Plimsoll");
  const ceph = await startCeph();
  const direct = await inFrontOf(ceph, ceph.port, "slots");
  const rowOf = async (name: string, gateway: Plimsoll, count: number) => {
    console.error(`  ${name}`);
    const rounds = [await timeSlots(gateway, count), await timeSlots(gateway, count), await timeSlots(gateway, count)];
    return [name, ...[0, 1, 2].map((step) => figure(median(rounds.map((rates) => rates[step] ?? 0))))];
  };
  printTable(
    ["Slots a second", "Issue", "Upload 4 KiB", "Complete"],
    [await rowOf("Disk store", embedded, 10_000), await rowOf("Ceph RGW as the store", direct, 1000)],
  );
  printTable(["Work", "Seconds"], [["Sweeping 100,000 expired slots, disk store", figure(await timeSweep(100_000))]]);
}
