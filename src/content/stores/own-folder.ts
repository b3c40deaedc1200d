import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { hasCode } from "../../base/errors.ts";
import type { StoreFolder } from "../../kernel/store-folder.ts";
import { OWN_FOLDERS } from "./own-keys.ts";
import { type BlobStore, patiently, storeError } from "./store.ts";

export function ownFolder(store: BlobStore, name: keyof typeof OWN_FOLDERS): StoreFolder {
  const prefix = OWN_FOLDERS[name];
  const path = store.folder && join(store.folder, prefix);
  const read = (key: string) =>
    store
      .get(prefix + key)
      .then(buffer)
      .catch((error) => (hasCode(error, "BlobMissing") ? undefined : Promise.reject(storeError(error))));
  return {
    location: path ?? store.location + prefix,
    path,
    put: (key, bytes) => patiently(() => store.put(prefix + key, bytes, bytes.length)),
    putIfAbsent(key, bytes, isPatient) {
      const put = () => store.putIfAbsent(prefix + key, bytes);
      return isPatient ? patiently(put) : put();
    },
    read: (key, isPatient) => (isPatient ? patiently(() => read(key)) : read(key)),
    async *list() {
      for await (const page of store.list(prefix))
        yield* page.map(({ key, sizeBytes }) => ({ key: key.slice(prefix.length), sizeBytes }));
    },
    async delete(keys) {
      for (const left = keys.map((key) => prefix + key); left.length > 0; ) {
        const some = left.splice(0, store.deleteBatch);
        const [refusal] = await patiently(() => store.delete(some));
        if (refusal) throw storeError(`it refused to delete ${refusal.join(": ")}`);
      }
    },
  };
}
