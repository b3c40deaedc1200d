import fc from "fast-check";
import { expect, test } from "vitest";
import { rfc3339 } from "../../src/base/time.ts";
import { renderElements } from "../../src/base/xml.ts";

test("a time is written as a Date writes it, whichever was written before", () => {
  const steps = fc.array(fc.integer({ min: -61_000, max: 61_000 }));
  const isLikeDate = (startMs: number, stepsMs: number[]) =>
    [0, ...stepsMs].every((stepMs) => rfc3339(startMs + stepMs) === new Date(startMs + stepMs).toISOString());
  fc.assert(fc.property(fc.integer({ min: -1e15, max: 1e15 }), steps, isLikeDate), { seed: 1 });
  expect([0, 59_999, 60_000].map(rfc3339)).toEqual([
    "1970-01-01T00:00:00.000Z",
    "1970-01-01T00:00:59.999Z",
    "1970-01-01T00:01:00.000Z",
  ]);
  expect(() => rfc3339(Number.NaN)).toThrow(RangeError);
});

test.each([
  ["", ""],
  ["plain 'é?=😀", "plain 'é?=😀"],
  ['"a&b"', "&quot;a&amp;b&quot;"],
  ["<>\r\n\x01\x1f z", "&lt;&gt;&#xd;&#xa;&#x1;&#x1f; z"],
])("the text %j is escaped in XML", (Key, escaped) => {
  expect(renderElements({ Key })).toBe(`<Key>${escaped}</Key>`);
});
