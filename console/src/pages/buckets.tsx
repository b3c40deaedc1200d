import { useList } from "../data.ts";
import { count } from "../format.ts";
import { admin, useLogin } from "../login.ts";
import { SearchFilters, useSearch } from "../parts/search.tsx";
import { Fill } from "../ui/bars.tsx";
import { BucketLink, Page, TenantLink } from "../ui/layout.tsx";
import { ListTable, Named } from "../ui/table.tsx";

export const BucketsPage = () => (
  <Page title="Buckets" about="How full each is, against its own limit.">
    <div className="card">
      <SearchFilters placeholder="Name" />
      <BucketList tenant={useLogin().tenant ?? undefined} />
    </div>
  </Page>
);

/** One tenant's or, without `tenant`, everyone's. */
export function BucketList({ tenant }: { tenant: string | undefined }) {
  const filter = { ...useSearch(), tenant };
  return (
    <ListTable
      list={useList(["buckets", filter], (limit) => admin.search.buckets({ ...filter, limit }))}
      keyOf={({ bucket }) => bucket}
      empty={
        filter.search
          ? `No bucket matches “${filter.search}”.`
          : "There are no buckets yet. Any S3 client can create one."
      }
      columns={[
        [
          "Bucket",
          ({ bucket }) => (
            <Named>
              <BucketLink name={bucket} />
            </Named>
          ),
        ],
        ["Storage", ({ chargedBytes, maxBytes }) => <Fill used={chargedBytes} limit={maxBytes} />, "wide"],
        ["Objects", ({ usedObjects }) => count(usedObjects), "number"],
        tenant === undefined && ["Tenant", (row) => <TenantLink name={row.tenant} />, "end"],
      ]}
    />
  );
}
