import { lastTenantNamed } from "../../accounts/queries.ts";
import type { Api } from "../../api/api.ts";
import { PlimsollError } from "../../base/errors.ts";
import { Purge } from "./purge.ts";
import { planPurge } from "./purge-plan.ts";
import { deletedTenantById } from "./purge-queries.ts";
import { Purged, PurgeOrder, PurgePlan } from "./schemas.ts";

export function routes(api: Api) {
  const { db } = api.services;
  /** A deleted tenant also goes by its id, since another may have taken its name. */
  const findTenant = (nameOrId: string) =>
    lastTenantNamed(db.reader, nameOrId).catch(
      async (error) => (await deletedTenantById(db.reader, nameOrId)) ?? Promise.reject(error),
    );

  return [
    api.route(
      "GET /tenants/{tenant}/purge",
      { summary: "What a purge would erase", reply: PurgePlan },
      async ({ params }) => planPurge(db.reader, await findTenant(params.tenant)),
    ),

    api.work(
      "POST /tenants/{tenant}/purge",
      {
        summary: "Erase a tenant and all its data, but for its usage rows and statements",
        body: PurgeOrder,
        reply: Purged,
      },
      async ({ params, body, origin, report, signal }) => {
        const tenant = await findTenant(params.tenant);
        if (tenant.tenantId !== body.id)
          throw new PlimsollError("PreconditionFailed", `That is not the id of the tenant "${tenant.name}".`);
        const purge = new Purge(
          api.services,
          tenant,
          origin,
          { report, signal },
          body.liftLocks ? "governance and holds" : undefined,
        );
        return { tenant: tenant.name, ...(await purge.run()) };
      },
    ),
  ];
}
