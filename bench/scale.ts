/** `BENCH_SCALE=0.01` tries a section on a hundredth of its data. */
export const BENCH_SCALE = Number(process.env.BENCH_SCALE ?? 1);

export const scaled = (count: number): number => Math.max(1, Math.round(count * BENCH_SCALE));
