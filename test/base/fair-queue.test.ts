import { expect, test } from "vitest";
import { FairQueue } from "../../src/base/fair-queue.ts";

/** An item is its key's letter and a number. One of key H costs 10, and any other 1. */
function queueOf(...items: string[]) {
  const queue = new FairQueue<string>((item) => (item.startsWith("H") ? 10 : 1));
  const push = (...more: string[]) => {
    for (const item of more) queue.push(item.charAt(0), item);
  };
  push(...items);
  return { queue, push };
}

test("keys take turns by cost, each in its own order", () => {
  const { queue } = queueOf("H1", "H2", "a1", "a2", "a3", "b1");
  expect([queue.size, queue.sizeOf("a")]).toEqual([6, 3]);
  expect(queue.take(9)).toEqual(["H1", "a1", "b1", "a2", "a3", "H2"]);
  expect([queue.size, queue.sizeOf("a"), queue.take()]).toEqual([0, 0, []]);
});

test("a newcomer passes a backlog, but not an item that did not fit", () => {
  const { queue, push } = queueOf("H1", "H2", "H3");
  expect(queue.take(9, 5)).toEqual(["H1"]);
  push("a1");
  expect([queue.take(9, 5), queue.take(9, 5)]).toEqual([["H2"], ["a1"]]);
  push("b1");
  expect([queue.take(9, 5), queue.take(9, 5)]).toEqual([["H3"], ["b1"]]);
});

test("a key pays afterwards for what it really cost, even if its queue was empty", () => {
  const { queue, push } = queueOf("a1");
  queue.take();
  queue.charge("a", 2);
  push("a2", "b1", "b2", "b3", "b4", "b5");
  expect(queue.take(9)).toEqual(["b1", "b2", "b3", "a2", "b4", "b5"]);
});

test("a paused key keeps its items and their order, however many keys come and go", () => {
  const { queue } = queueOf("a1", "a2", "a3");
  queue.putBack("a", queue.take(2));
  queue.pause("a");
  for (let key = 0; key < 5000; key++) {
    queue.push(String(key), "x");
    expect(queue.take(9)).toEqual(["x"]);
  }
  queue.resume("a");
  expect(queue.take(9)).toEqual(["a1", "a2", "a3"]);
});
