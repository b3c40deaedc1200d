// Reads users and buckets through Ceph RGW's admin API. https://docs.ceph.com/en/latest/radosgw/adminops/
import { z } from "zod";
import { explain } from "../../base/errors.ts";
import { faultOf, type S3Access, S3Client } from "../../blobs/s3-client.ts";

const USERS_PER_PAGE = 1000;

/** A negative limit is none. */
const Quota = z.object({ enabled: z.boolean(), max_size: z.number(), max_objects: z.number() });

const User = z.object({
  email: z.string(),
  suspended: z.coerce.boolean(),
  /** Zero is no limit, and a negative number allows none. */
  max_buckets: z.number(),
  /** Such as "read, write, delete". */
  op_mask: z.string().default("*"),
  subusers: z.array(z.object({ id: z.string(), permissions: z.string() })),
  keys: z.array(
    z.object({ user: z.string(), access_key: z.string(), secret_key: z.string(), active: z.boolean().default(true) }),
  ),
  swift_keys: z.array(z.unknown()),
  user_quota: Quota,
  /** For each of its buckets that has none of its own. */
  bucket_quota: Quota,
});

const Bucket = z.object({
  bucket: z.string(),
  tenant: z.string().default(""),
  usage: z.object({ "rgw.main": z.object({ size: z.number(), num_objects: z.number() }).optional() }),
  bucket_quota: Quota,
});

const UserPage = z.object({ keys: z.array(z.string()), truncated: z.boolean(), marker: z.string().optional() });

export type RgwQuota = z.infer<typeof Quota>;
export type RgwBucket = z.infer<typeof Bucket>;
/** `uid` is `tenant$user` where RGW has tenants. */
export type RgwUser = z.infer<typeof User> & { uid: string; buckets: RgwBucket[] };

export class RgwAdmin {
  readonly #client: S3Client;

  /** The API is signed like S3, and its path stands where a bucket would. */
  constructor(access: S3Access) {
    this.#client = new S3Client(access);
  }

  async userIds(usersPerPage = USERS_PER_PAGE): Promise<string[]> {
    const ids: string[] = [];
    for (let marker = ""; ; ) {
      const page = await this.#get("user", { list: "", "max-entries": String(usersPerPage), marker }, UserPage);
      ids.push(...page.keys);
      if (!page.truncated) return [...new Set(ids)].sort();
      if (!page.marker || page.marker === marker)
        throw new Error("A page of RGW's users does not lead on to the next.");
      marker = page.marker;
    }
  }

  async user(uid: string): Promise<RgwUser> {
    const [user, buckets] = await Promise.all([
      this.#get("user", { uid }, User),
      this.#get("bucket", { uid, stats: "true" }, z.array(Bucket)),
    ]);
    return { ...user, uid, buckets };
  }

  close(): Promise<void> {
    return this.#client.close();
  }

  async #get<Reply>(resource: string, query: Record<string, string>, shape: z.ZodType<Reply>): Promise<Reply> {
    const { endpoint, bucket: path } = this.#client.access;
    const url = `${endpoint}/${path}/${resource}`;
    const { body } = await this.#client
      .send({ method: "GET", key: resource, query: Object.entries({ ...query, format: "json" }) })
      .catch((error) => {
        const advice =
          faultOf(error)?.status === 403
            ? `Check the key, and give its user the right to read: radosgw-admin caps add --uid USER --caps "users=read;buckets=read"`
            : "Check --endpoint and --admin-path.";
        throw new Error(`Cannot read ${url}: ${explain(error.cause)}. ${advice}`);
      });
    const reply = shape.safeParse(await body.json().catch(() => undefined));
    if (!reply.success) throw new Error(`${url} does not answer as Ceph RGW's admin API does. Check --endpoint.`);
    return reply.data;
  }
}
