import type { UsageFilter } from "../../src/client/index.ts";
import { collect, type Gateway } from "./gateway.ts";
import { openShop } from "./shop.ts";

export const usageOf = ({ admin }: Pick<Gateway, "admin">, filter?: UsageFilter) => collect(admin.usage(filter));

/** A shop that travels in time, and reads its usage through the admin API. */
export async function openBilling(...options: Parameters<typeof openShop>) {
  const shop = await openShop(...options);
  return {
    ...shop,
    goTo: (time: string) => shop.pass(Date.parse(time) - shop.clock.nowMs()),
    usage: (filter?: UsageFilter) => usageOf(shop, filter),
  };
}
