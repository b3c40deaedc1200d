import { once } from "node:events";
import { setImmediate as nextRound } from "node:timers/promises";
import { Worker } from "node:worker_threads";
import { expect, onTestFinished, test, vi } from "vitest";
import { FairLimiter } from "../../src/base/fair-limiter.ts";
import { inSlice, mapInSlices } from "../../src/base/slices.ts";
import { renderElements, renderInSlices } from "../../src/base/xml.ts";

let nowMs = 0;

/** Time passes only in steps, each of which is logged. */
function steps() {
  const clock = vi.spyOn(performance, "now").mockImplementation(() => nowMs);
  onTestFinished(() => clock.mockRestore());
  const log: string[] = [];
  const step = (name: string, ms: number) => () => {
    nowMs += ms;
    return log.push(name);
  };
  return { log, step };
}

test.each([
  ["many requests", (step: () => number) => Promise.all(Array.from({ length: 100 }, () => inSlice("busy", step)))],
  ["one long loop", (step: () => number) => mapInSlices("busy", Array(100).fill(0), step)],
])("a tenant with %s gets one slice of each round, and keeps its order", async (_, flood) => {
  const { log, step } = steps();
  const flooding = flood(step("b", 1));
  for (let round = 0; round < 3; round++) {
    await nextRound();
    await inSlice("quiet", step("q", 0));
  }
  const places = await flooding;
  expect(log.join("")).toMatch(/^bbbbqbbqbbqb{92}$/);
  expect(places).toEqual(places.toSorted((a, b) => a - b));
  await nextRound();
});

test("after a long step a tenant rests three times its excess, and a step's error is its caller's alone", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  const { log, step } = steps();
  await inSlice("quiet", step("q", 0));
  const flooding = Promise.allSettled([
    inSlice("busy", step("B", 15)),
    inSlice("busy", () => JSON.parse("{")),
    inSlice("busy", step("b", 1)),
  ]);
  for (let round = 0; round < 3; round++) {
    await nextRound();
    vi.advanceTimersByTime(12);
    await inSlice("quiet", step("q", 0));
  }
  vi.advanceTimersByTime(3);
  expect((await flooding).map(({ status }) => status)).toEqual(["fulfilled", "rejected", "fulfilled"]);
  expect(log.join("")).toBe("qBqqqb");
});

test("a tenant rests only while another uses the server, on whichever thread", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  const { step } = steps();
  async function restsAfterLongStep() {
    await inSlice("busy", step("B", 2000));
    await nextRound();
    const rests = vi.getTimerCount() > 0;
    vi.runAllTimers();
    await nextRound();
    return rests;
  }
  // An earlier test's tenants count until they have been seen, and a second has passed.
  await restsAfterLongStep();
  expect(await restsAfterLongStep()).toBe(false);

  const module = new URL("../../dist/base/slices.js", import.meta.url);
  await once(new Worker(`import("${module}").then(({ hasTime }) => hasTime("quiet"))`, { eval: true }), "exit");
  expect(await restsAfterLongStep()).toBe(true);
  expect(await restsAfterLongStep()).toBe(false);
});

test("a document is the same when it is rendered in slices", async () => {
  for (const root of [
    "",
    "a<b",
    { One: 1, None: null, Many: [{ Key: "&" }, undefined, "b"], "": [{ A: 1 }, { B: 2 }] },
  ])
    expect(await renderInSlices("tenant", { Root: root })).toBe(renderElements({ Root: root }));
});

test("a limiter keeps a place free of any one key's calls, and lets keys take turns", async () => {
  const limiter = new FairLimiter(3, 2);
  const running = new Map<string, (error?: Error) => void>();
  const call = (name: string) => () =>
    new Promise<void>((resolve, reject) => running.set(name, (error) => (error ? reject(error) : resolve())));
  const run = (...names: string[]) => names.map((name) => limiter.run(name.charAt(0), 1, call(name)).catch(() => {}));
  async function end(name: string, error?: Error) {
    running.get(name)?.(error);
    running.delete(name);
    await nextRound();
    return [...running.keys()].join();
  }

  void run("a1", "a2", "a3", "a4");
  expect(await end("none")).toBe("a1,a2");
  void run("b1", "c1");
  expect(await end("none")).toBe("a1,a2,b1");
  expect(await end("a1", new Error("failed"))).toBe("a2,b1,c1");
  expect(await end("b1")).toBe("a2,c1,a3");
  expect(await end("c1")).toBe("a2,a3");
  expect(await end("a2")).toBe("a3,a4");
});
