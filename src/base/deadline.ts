/** Once `work` has taken `ms`, settles as `ifLate` does, which by default throws. The work itself carries on. */
export function within<Result>(
  ms: number,
  work: Promise<Result>,
  ifLate = (): Result => {
    throw new Error(`no answer within ${ms} ms`);
  },
): Promise<Result> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise((resolve) => {
    timer = setTimeout(resolve, ms);
  });
  return Promise.race([work, late.then(ifLate)]).finally(() => clearTimeout(timer));
}
