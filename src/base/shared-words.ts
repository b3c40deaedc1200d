import { getEnvironmentData, setEnvironmentData } from "node:worker_threads";

/**
 * Numbers that all threads of the process share. A thread inherits them as it starts, so call this at the top level of a
 * module that the main thread has loaded by then.
 */
export function sharedWords(name: string, length: number): Int32Array {
  const memory = (getEnvironmentData(name) as SharedArrayBuffer | undefined) ?? new SharedArrayBuffer(4 * length);
  setEnvironmentData(name, memory);
  return new Int32Array(memory);
}
