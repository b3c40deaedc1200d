import { inject } from "vitest";
import { type RgwAddress, reachRgw } from "./rgw.ts";

/** The one Ceph of this run, which starts when first asked for. Give its buckets and users names of your own. */
export async function sharedRgw() {
  const response = await fetch(inject("rgwStarterUrl"));
  if (!response.ok) throw new Error(await response.text());
  return reachRgw((await response.json()) as RgwAddress);
}
