import type { Feature } from "../../kernel/feature.ts";

export const feature = {
  model: () => import("./model.ts"),
  jobs: () => import("./jobs.ts"),
  retention: () => import("./retention.ts"),
  startup: () => import("./startup.ts"),
  mount: () => import("./mount.ts"),
  routes: () => import("./routes.ts"),
  cli: () => import("./cli.ts"),
} satisfies Feature;
