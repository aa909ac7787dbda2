import type { Masker } from '#arguments';
import type { ArgumentsPayload } from '#audit';
import type { Progress } from '#connectors';
import { errorCodes, limits, whenAborted, type Signal } from '#kernel';
import type { Trace } from '#platform';
import type { Admitted } from './decide/admit.js';
import type { Capacity, Executor } from './execute/executor.js';
import type { Execution } from './execution.js';
import { adviceAfterDoubt } from './final-outcome.js';
import type { Claim, Closed, Journal } from './journal/journal.js';
import { isWorkflow } from './lifecycle.js';
import type { KeptContext } from './open-call.js';

/** A call that this process has claimed, with all that running it needs. */
export interface Job {
  readonly claim: Claim;
  readonly admitted: Admitted;
  readonly masker: Masker;
  /** The arguments as the record shows them. */
  readonly payload: ArgumentsPayload;
  readonly kept: KeptContext;
  readonly trace: Trace;
  /** Aborted where the caller takes the call back. */
  readonly signal?: Signal;
  readonly onProgress?: (progress: Progress) => void;
  /** A worker has this before it claims a call, which otherwise stays in the queue. */
  readonly capacity?: Capacity;
}

/** Takes a claimed call to its end, or as far as it can go now. Inline calls and workers both come here. */
export async function runCall(
  journal: Journal,
  executor: Executor,
  runSteps: (job: Job) => Promise<Execution>,
  job: Job,
): Promise<Closed> {
  const { call, control } = job.claim;
  const { definition } = job.admitted.version;
  const timeoutMs = Math.max(
    call.polling ? Math.min(definition.timeoutMs, limits.pollAnswerMsMax) : 0,
    call.leftMs ?? definition.timeoutMs,
  );
  const timer = setTimeout(() => control.abort('timeout'), timeoutMs);
  const forget = whenAborted(job.signal, () => control.abort('cancelled'));
  const running = isWorkflow(call)
    ? runSteps(job)
    : executor.execute({
        id: call.id,
        admitted: job.admitted,
        endUser: call.endUser ?? undefined,
        trace: job.trace,
        signal: control,
        onProgress: job.onProgress,
        capacity: job.capacity,
        job: job.kept.job,
        keepJob:
          definition.http?.poll &&
          ((accepted, leftMs) => journal.keepJob(job.claim, { ...job.kept, job: accepted }, leftMs)),
      });
  const execution = await running.catch((error: unknown): Execution => {
    journal.platform.log.error({ err: error, id: call.id }, 'internal_error');
    const message = `${errorCodes.internal_error.meaning} ${adviceAfterDoubt(call.effect)}`;
    return {
      outcome: { status: 'unknown', error: { code: 'internal_error', message } },
      deliveries: ['uncertain'],
    };
  });
  clearTimeout(timer);
  forget();
  return journal.close(job.claim, execution, job.masker);
}
