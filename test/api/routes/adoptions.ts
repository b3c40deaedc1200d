import { ADMIN, type Routes } from "../roles.ts";

/** Refused before the source is asked anything: the bucket does not exist, and no tenant is named. */
const request = { bucket: "absent", source: { bucket: "old", endpoint: "http://127.0.0.1:1" } };

export const ROUTES: Routes = {
  "POST /adoptions/folders": [ADMIN, "service", { source: { bucket: "old" }, by: "no tenant" }],
  "POST /adoptions/plan": [ADMIN, "service", request],
  "POST /adoptions": [ADMIN, "service", request],
  "GET /adoptions": [ADMIN, "service"],
  "GET /adoptions/history": [ADMIN, "service"],
  "POST /adoptions/release": [ADMIN, "service", { bucket: "absent" }],
};

export const OBSTACLES = {
  "POST /adoptions/folders": "InvalidArgument",
  "POST /adoptions/plan": "NoSuchBucket",
  "POST /adoptions": "NoSuchBucket",
  "POST /adoptions/release": "NoSuchBucket",
};

export const QUERIES = { "GET /adoptions/history": "?tenant=acme" };
