/** Passes items on, and yields `undefined` once each time that the next has not come within `pauseMs`. */
export async function* withPauses<Item>(items: AsyncIterable<Item>, pauseMs: number): AsyncGenerator<Item | undefined> {
  const iterator = items[Symbol.asyncIterator]();
  let onPause: ((nothing: undefined) => void) | undefined;
  const timer = setTimeout(() => onPause?.(undefined), pauseMs);
  try {
    for (;;) {
      const reading = iterator.next();
      timer.refresh();
      let next = await new Promise<IteratorResult<Item> | undefined>((resolve, reject) => {
        onPause = resolve;
        reading.then(resolve, reject);
      });
      if (!next) yield undefined;
      next ??= await reading;
      if (next.done) return;
      yield next.value;
    }
  } finally {
    clearTimeout(timer);
    await iterator.return?.();
  }
}
