import { codeOf, explain, hasCode } from "../../base/errors.ts";
import type { Log } from "../../base/log.ts";
import type { CommandName, InputOf } from "../command.ts";
import { type CommitQueue, UNHURRIED } from "../committer.ts";
import { journaled } from "../journal/journaled.ts";
import type { Job, Services } from "./job.ts";

/** Errors of this process or its database. They say nothing of a tenant's work, so they do not count toward a pause. */
const INTERRUPTIONS = ["LeaseLost", "DatabaseUnavailable", "DiskFull", "SlowDown"];

export interface Worker {
  committer: CommitQueue;
  services: Services;
  log: Log;
}

/** Claims a tenant's task, runs one batch of it, and records how that went. Tells whether more can be done at once. */
export async function takeTurn(
  { committer, services, log }: Worker,
  job: Job,
  holder: string,
  tenantId: string,
): Promise<boolean> {
  const fence = { job: job.name, holder };
  const submitFor =
    (tenantId: string, actor?: string, manner = job.repeatable && UNHURRIED) =>
    <Name extends CommandName>(name: Name, input: InputOf<Name>) =>
      committer.submit(name, tenantId, input, { fence, actor, yields: job.yields, ...manner });
  const submit = submitFor(tenantId, undefined, UNHURRIED);
  const task = { job: job.name };
  const claim = await submit("claimTask", task);
  const fail = async (code: string, cursor: string | null, cause: string) => {
    const { paused } = await submit("failTask", { ...task, code, cursor });
    const outcome = paused
      ? "is paused: mend the cause, then run `plimsoll maintenance resume --all`"
      : "failed, and will be tried again";
    log[paused ? "error" : "warn"]({ job: job.name, tenantId, code, cause }, `maintenance ${outcome}`);
  };

  try {
    // A day must not become final with a change in it that the journal may never get.
    if (job.irreversible) await committer.journal?.write(committer.journal.awaitedBatch);
    const progress = await job.run({
      ...services,
      reader: job.repeatable ? services.reader : journaled(services.reader, committer.journal),
      tenantId,
      nowMs: claim.nowMs,
      cursor: claim.cursor ?? "",
      submit: submitFor(tenantId),
      submitFor,
    });
    if ("cursor" in progress) await submit("continueTask", { ...task, ...progress });
    else if ("nextAtMs" in progress) await submit("finishTask", { ...task, ...progress });
    else await fail(progress.failedWith ?? claim.code ?? "Unknown", null, "the store refused some of the work");
    return "cursor" in progress;
  } catch (error) {
    if (services.stopping.aborted || committer.journal?.isDown || INTERRUPTIONS.some((code) => hasCode(error, code)))
      throw error;
    await fail(codeOf(error), claim.cursor, explain(error));
    return false;
  }
}
