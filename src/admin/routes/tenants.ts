import { rfc3339 } from "../../base/clock.ts";
import { randomId } from "../../base/ids.ts";
import { listTenants, tenantNamed } from "../../db/queries/accounts.ts";
import type * as rows from "../../ledger/rows.ts";
import type { Api } from "../api.ts";
import { byName, readPage } from "../paging.ts";
import { NewTenant, PageQuery, pageOf, Tenant, TenantChange } from "../schemas.ts";

const render = ({ tenantId, name, externalId, email, createdAtMs }: rows.Tenant): Tenant => ({
  id: tenantId,
  name,
  externalId,
  email,
  createdAt: rfc3339(createdAtMs),
});

export function tenantRoutes(api: Api): void {
  const { reader, committer } = api.db;

  api.route(
    "POST /tenants",
    { summary: "Create a tenant", body: NewTenant, reply: Tenant, creates: true },
    async ({ body, origin }) => render(await committer.submit("createTenant", randomId(), body, origin)),
  );

  api.route("GET /tenants", { summary: "List tenants", query: PageQuery, reply: pageOf(Tenant) }, async ({ query }) => {
    const { rows, next } = await readPage(query, (after, limit) => listTenants(reader, after ?? "", limit), byName);
    return { items: rows.map(render), next };
  });

  api.route("GET /tenants/{tenant}", { summary: "Read a tenant", reply: Tenant }, async ({ params }) =>
    render(await tenantNamed(reader, params.tenant)),
  );

  api.route(
    "PATCH /tenants/{tenant}",
    { summary: "Change a tenant", body: TenantChange, reply: Tenant },
    async ({ params, body, origin }) => {
      const { tenantId } = await tenantNamed(reader, params.tenant);
      return render(await committer.submit("updateTenant", tenantId, body, origin));
    },
  );

  api.route(
    "DELETE /tenants/{tenant}",
    { summary: "Delete a tenant that has no buckets, and its keys" },
    async ({ params, origin }) => {
      await committer.submit("deleteTenant", (await tenantNamed(reader, params.tenant)).tenantId, null, origin);
    },
  );
}
