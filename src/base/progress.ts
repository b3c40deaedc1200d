/** How far some long work has come, such as 300 of 1,000 in the step "blobs listed". */
export interface Progress {
  step: string;
  done: number;
  total?: number | undefined;
}

/** What long work is given: somewhere to say how it goes, as often as it likes, and a sign to stop. */
export interface Watcher {
  report(progress: Progress): void;
  signal: AbortSignal;
}
