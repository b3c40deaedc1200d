// The names of the journal's objects, and what a listing of them tells.
import { comparePlaces, type Place, SEAL } from "./segment.ts";

const padded = (number: number, digits: number) => String(number).padStart(digits, "0");
const nameOf = ({ generation, segment }: Place) => `${padded(generation, 8)}-${padded(segment, 12)}`;

export const claimKey = (generation: number): string => `${padded(generation, 8)}.claim`;
export const segmentKey = (place: Place): string => `${nameOf(place)}.segment`;
/** The snapshot's manifest and pieces have keys that begin so. */
export const snapshotName = (place: Place, id: string): string => `${nameOf(place)}.snapshot-${id}`;

/** How a message names the manifest of a journal that has none. */
export const ANY_MANIFEST = "*.snapshot-*.json";

/** A disk store that is killed in mid-write leaves a file with a further suffix. */
const KEY = /^(\d{8,})(?:-(\d{12,}))?\.(claim|segment|snapshot-[0-9a-f]+)(\..+)?$/;

export interface Listed extends Place {
  key: string;
  sizeBytes: number;
  /** A `part` is a piece of a snapshot, or what is left of a write that did not end. */
  kind: "claim" | "segment" | "seal" | "manifest" | "part";
}

/** Undefined for a key that has no place in the journal's order. */
export function parseListed(key: string, sizeBytes: number): Listed | undefined {
  const [, generation, segment = 0, type, suffix] = KEY.exec(key) ?? [];
  if (!type) return undefined;
  const kindOf = (): Listed["kind"] => {
    if (suffix) return suffix === ".json" ? "manifest" : "part";
    if (type === "claim") return type;
    return sizeBytes === SEAL.length ? "seal" : "segment";
  };
  return { key, sizeBytes, kind: kindOf(), generation: Number(generation), segment: Number(segment) };
}

export class JournalListing {
  /** In the journal's order. */
  readonly all: Listed[];

  constructor(listed: Listed[]) {
    this.all = listed.toSorted(comparePlaces);
  }

  /** Zero if there is none. */
  get lastGeneration(): number {
    return this.all.at(-1)?.generation ?? 0;
  }

  /** The manifest of the newest whole snapshot. */
  get snapshot(): Listed | undefined {
    const manifests = this.all.filter(({ kind }) => kind === "manifest");
    const newest = manifests.filter((manifest) => comparePlaces(manifest, manifests.at(-1) ?? manifest) === 0);
    // A manifest whose PUT failed may land after a second try, at the same place, has deleted its pieces.
    const hasPieces = ({ key }: Listed) =>
      this.all.some((listed) => listed.key.endsWith(".gz") && listed.key.startsWith(key.replace(/json$/, "")));
    return newest.find(hasPieces) ?? newest[0];
  }

  /** Whether it has anything that was ever a database's content. */
  get hasContent(): boolean {
    return this.all.some(isContent);
  }

  hasContentAfter(place: Place): boolean {
    return this.all.some((listed) => isContent(listed) && comparePlaces(listed, place) > 0);
  }

  /** Segments and seals. */
  after(place: Place): Listed[] {
    return this.all.filter((listed) => isInLog(listed) && comparePlaces(listed, place) > 0);
  }

  generationAfter(generation: number): number | undefined {
    return this.all.find((listed) => listed.generation > generation)?.generation;
  }

  /** The last segment or seal of a generation. */
  lastOf(generation: number): Listed | undefined {
    return this.all.findLast((listed) => isInLog(listed) && listed.generation === generation);
  }
}

const isInLog = ({ kind }: Listed) => kind === "segment" || kind === "seal";
const isContent = ({ kind }: Listed) => kind === "segment" || kind === "manifest";
