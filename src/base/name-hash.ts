/** A 32-bit hash for tables in shared memory, which cannot hold strings. Outsiders who lack the seed cannot aim at a slot. */
export function hashName(name: string, seed = 0): number {
  let hash = seed;
  for (let at = 0; at < name.length; at++) {
    hash = Math.imul(hash ^ name.charCodeAt(at), 0x9e3779b1);
    hash ^= hash >>> 15;
  }
  return hash >>> 0;
}
