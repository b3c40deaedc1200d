// Start-time fair queueing: each key has a queue of its own, and the key that has cost least goes next.

interface Flow<Item> {
  items: Item[];
  /** The index of the first item that still waits. */
  head: number;
  /** The virtual time at which its next item may start. */
  startsAt: number;
  /** What was charged since. It is added as the flow comes to the front, which spares a search for its place. */
  owed: number;
  isListed: boolean;
  isPaused: boolean;
}

const MIN_SWEEP_FLOWS = 1024;

/** Keys take turns by cost, in any one unit. A key's items keep their order, and a key saves up nothing while idle. */
export class FairQueue<Item> {
  readonly #flows = new Map<string, Flow<Item>>();
  /** The flows that have items, with the next to go last. */
  readonly #listed: Flow<Item>[] = [];
  #virtualTime = 0;
  #sweepAtFlows = MIN_SWEEP_FLOWS;
  #size = 0;

  /** `costOf` estimates an item as it is taken, and its key is charged that at once. */
  constructor(private readonly costOf: (item: Item) => number) {}

  /** How many items wait, those of paused keys included. */
  get size(): number {
    return this.#size;
  }

  sizeOf(key: string): number {
    const flow = this.#flows.get(key);
    return flow ? flow.items.length - flow.head : 0;
  }

  push(key: string, item: Item): void {
    const flow = this.#flowOf(key);
    flow.items.push(item);
    this.#size += 1;
    this.#list(flow);
  }

  /** Puts items that were taken back before the others of their key. */
  putBack(key: string, items: Item[]): void {
    const flow = this.#flowOf(key);
    flow.items = items.concat(flow.items.slice(flow.head));
    flow.head = 0;
    this.#size += items.length;
    this.#list(flow);
  }

  /** Takes items in turn, until the next would exceed `maxCost`. The first is taken whatever it costs. */
  take(maxItems = 1, maxCost = Infinity): Item[] {
    const taken: Item[] = [];
    let totalCost = 0;
    while (taken.length < maxItems) {
      const flow = this.#front();
      if (!flow) break;
      // Even if this item does not fit, no key that arrives later can now pass it.
      this.#virtualTime = Math.max(this.#virtualTime, flow.startsAt);
      const item = flow.items[flow.head] as Item;
      const cost = this.costOf(item);
      totalCost += cost;
      if (totalCost > maxCost && taken.length > 0) break;
      taken.push(item);
      flow.owed += cost;
      flow.head += 1;
      if (flow.head * 2 >= flow.items.length) [flow.items, flow.head] = [flow.items.slice(flow.head), 0];
    }
    this.#size -= taken.length;
    return taken;
  }

  /** Corrects the estimates of a key's items, up or down, once their cost is known. */
  charge(key: string, cost: number): void {
    this.#flowOf(key).owed += cost;
  }

  /** None of a key's items is taken until it is resumed. */
  pause(key: string): void {
    this.#flowOf(key).isPaused = true;
  }

  resume(key: string): void {
    const flow = this.#flowOf(key);
    flow.isPaused = false;
    this.#list(flow);
  }

  #front(): Flow<Item> | undefined {
    for (let flow = this.#listed.at(-1); flow; flow = this.#listed.at(-1)) {
      if (flow.owed === 0 && isReady(flow)) return flow;
      this.#listed.pop();
      flow.isListed = false;
      this.#list(flow);
    }
    return undefined;
  }

  /** It goes behind the flows that start no later. */
  #list(flow: Flow<Item>): void {
    if (flow.isListed || !isReady(flow)) return;
    flow.startsAt = Math.max(this.#virtualTime, flow.startsAt + flow.owed);
    flow.owed = 0;
    flow.isListed = true;
    const listed = this.#listed;
    let [low, high] = [0, listed.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((listed[middle] as Flow<Item>).startsAt > flow.startsAt) low = middle + 1;
      else high = middle;
    }
    if (low === listed.length) listed.push(flow);
    else listed.splice(low, 0, flow);
  }

  #flowOf(key: string): Flow<Item> {
    let flow = this.#flows.get(key);
    if (!flow) {
      if (this.#flows.size >= this.#sweepAtFlows) this.#sweep();
      flow = { items: [], head: 0, startsAt: this.#virtualTime, owed: 0, isListed: false, isPaused: false };
      this.#flows.set(key, flow);
    }
    return flow;
  }

  /** Forgets the idle keys, and with them what they owe for their last items. */
  #sweep(): void {
    for (const [key, flow] of this.#flows)
      if (!flow.isListed && !flow.isPaused && flow.items.length === 0) this.#flows.delete(key);
    this.#sweepAtFlows = Math.max(MIN_SWEEP_FLOWS, 2 * this.#flows.size);
  }
}

const isReady = ({ items, head, isPaused }: Flow<unknown>) => head < items.length && !isPaused;
