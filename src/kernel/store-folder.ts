/** The message of a `DiskFull` that comes from a disk store. */
export const STORE_FULL =
  "The disk that holds the server's objects is full. Delete objects, or ask the operator for space.";

/** One of Plimsoll's own folders in a store. A failure of the store is a `StoreUnavailable` or a `DiskFull`. */
export interface StoreFolder {
  /** As an operator would write it, with a slash at its end. */
  readonly location: string;
  /** Where it is on this machine, if the store is a disk. */
  readonly path: string | undefined;
  /** The key must be new. It waits about a minute for a store that is busy. */
  put(key: string, bytes: Uint8Array): Promise<void>;
  /**
   * Tells whether it wrote. A store that has no conditional PUTs always does. With `isPatient` it waits as `put` does,
   * and may then find the key taken by its own earlier try.
   */
  putIfAbsent(key: string, bytes: Uint8Array, isPatient?: boolean): Promise<boolean>;
  /** Undefined for a key that is not there. With `isPatient` it waits as `put` does. */
  read(key: string, isPatient?: boolean): Promise<Buffer | undefined>;
  /** In no particular order. */
  list(): AsyncIterable<{ key: string; sizeBytes: number }>;
  delete(keys: string[]): Promise<void>;
}

/** The same folder, where every call waits for a store that is busy. */
export const patientFolder = (folder: StoreFolder): StoreFolder => ({
  location: folder.location,
  path: folder.path,
  put: (key, bytes) => folder.put(key, bytes),
  putIfAbsent: (key, bytes) => folder.putIfAbsent(key, bytes, true),
  read: (key) => folder.read(key, true),
  list: () => folder.list(),
  delete: (keys) => folder.delete(keys),
});
