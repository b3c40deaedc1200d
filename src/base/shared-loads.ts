/** Callers that miss a cache at the same time share one load. */
export class SharedLoads<Value> {
  readonly #underWay = new Map<string, Promise<Value>>();

  load(id: string, begin: () => Promise<Value>): Promise<Value> {
    const loading = this.#underWay.get(id) ?? begin().finally(() => this.#underWay.delete(id));
    this.#underWay.set(id, loading);
    return loading;
  }
}
