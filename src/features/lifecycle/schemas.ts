import { z } from "@hono/zod-openapi";
import { keyText } from "../../api/schemas/keys.ts";
import { count, expected } from "../../api/schemas.ts";
import { MAX_DAYS, MAX_ID_CHARACTERS, MAX_KEPT_VERSIONS, MAX_RULES, TARGETS } from "./checks.ts";
import { MINIMUM_SIZES } from "./rules.ts";

const days = z.int().min(0).max(MAX_DAYS);
const date = z.iso.date("Write a day as YYYY-MM-DD").optional();
const keptVersions = z.int().min(1).max(MAX_KEPT_VERSIONS).optional().describe("The newest old versions to spare.");
const storageClass = z.enum(TARGETS);
const isOne = (...values: unknown[]) => values.filter((value) => value !== undefined).length === 1;

const LifecycleRule = z
  .strictObject({
    id: keyText.min(1).max(MAX_ID_CHARACTERS),
    enabled: z.boolean().default(true),
    prefix: keyText.optional(),
    tags: z
      .array(z.tuple([keyText.min(1).max(128), keyText.max(256)]))
      .min(1)
      .max(10)
      .optional(),
    aboveBytes: count.optional(),
    belowBytes: count.positive().optional(),
    expiration: z
      .strictObject({ days: days.min(1).optional(), date, deleteMarkers: z.boolean().optional() })
      .refine(
        ({ days, date, deleteMarkers }) =>
          isOne(days, date, deleteMarkers || undefined) || isOne(days, date, deleteMarkers),
        "Give one of days, date and deleteMarkers",
      )
      .optional()
      .describe("Of current objects or, with `deleteMarkers`, of the markers on keys that have no versions."),
    noncurrentExpiration: z.strictObject({ days: days.min(1), keptVersions }).optional(),
    abortUploadsAfterDays: days.min(1).optional(),
    transitions: z
      .array(
        z
          .strictObject({ storageClass, days: days.optional(), date })
          .refine(({ days, date }) => isOne(days, date), "Give either days or date"),
      )
      .min(1)
      .max(TARGETS.length)
      .optional(),
    noncurrentTransitions: z
      .array(z.strictObject({ storageClass, days, keptVersions }))
      .min(1)
      .max(TARGETS.length)
      .optional(),
    minimumSize: z.enum(MINIMUM_SIZES).optional().describe("Which transitions spare objects below 128 KiB."),
  })
  .openapi("LifecycleRule");

const revision = z.string().nullable();

export const Lifecycle = z.object({ rules: z.array(LifecycleRule), revision }).openapi("Lifecycle");
export const LifecycleChange = z.strictObject({
  rules: z.array(LifecycleRule).max(MAX_RULES).describe("An empty list removes them all."),
  expected: expected(revision),
});

export type LifecycleRule = z.infer<typeof LifecycleRule>;
export type Lifecycle = z.infer<typeof Lifecycle>;
export type LifecycleChange = z.input<typeof LifecycleChange>;
