import { complaintIn, type Attempt, type Exchange, type Reply, type Send } from '#connectors';
import type { Definition, Outcome } from '#contracts';
import { err, limits, ok, pause, shorten, Stopper, whenAborted, type Json, type Result } from '#kernel';
import type { Execution, Stopped } from '../execution.js';
import type { UpstreamJob } from '../open-call.js';
import { trimResult } from '../results/trim-result.js';
import { judgeExchange } from './judge-exchange.js';

interface Following extends Pick<Attempt, 'signal' | 'holding'> {
  readonly id: string;
  readonly definition: Definition;
  readonly pollOf: NonNullable<Send['pollOf']>;
  /** True once this process is stopping. Another worker then goes on. */
  readonly mustYield: () => boolean;
}

/** The job that a reply names. Where it cannot be followed, the caller gets what the reply said, to find it another way. */
export function jobOf(
  id: string,
  { status = 202, body, headers: own, job }: Reply,
  url: Result<string, string>,
  { result: policy }: Definition,
): Result<UpstreamJob, Execution> {
  const headers = job?.shownUrl ? { location: job.shownUrl, ...own } : own;
  if (url.ok) return ok({ url: url.value, headers, secrets: job?.secrets });
  const { result = null } = trimResult(id, body, { pick: policy?.pick, maxBytes: limits.errorBodyBytesMax });
  return err(endUnknown(url.error, headers, { status, body: result }));
}

/** Asks for an upstream's job until it has ended, or that cannot be learnt. `waitMs` is what its 202 asked for. */
export async function followJob(job: UpstreamJob, following: Following, waitMs = 0): Promise<Execution> {
  const { id, definition, signal } = following;
  const everyMs = definition.http?.poll?.everyMs ?? limits.pollMsDefault;
  let { url } = job;
  let refusals = 0;
  let broken: string | undefined;
  while (await rest(waitMs, following)) {
    const poll = following.pollOf(url);
    if (!poll.ok) return endUnknown(poll.error, job.headers);
    const answer = await askOnce(poll.value, following);
    // The one that our own deadline cut short says nothing.
    if (!signal.aborted) broken = answer.kind === 'broken' ? answer.cause : undefined;
    if (answer.kind === 'reply' && answer.jobEnd)
      return { outcome: judgeExchange(id, answer, undefined, definition), deliveries: ['answered'] };
    const moved = answer.kind === 'reply' ? answer.jobUrl : undefined;
    if (moved?.ok) url = moved.value;
    const refusal = moved && !moved.ok ? moved.error : refusalIn(answer);
    refusals = refusal ? refusals + 1 : 0;
    if (refusal && refusals >= limits.pollRefusalsMax) return endUnknown(refusal, job.headers);
    waitMs = Math.max(everyMs, (answer.kind === 'reply' && answer.retryAfterMs) || 0);
  }

  const stopped = signal.aborted ? (signal.reason as Stopped) : 'dropped';
  const late = `The tool's upstream accepted the work, and ${broken ? `could not be asked for it: ${broken}` : `had not finished it within ${definition.timeoutMs} ms`}.`;
  const outcome: Outcome =
    stopped === 'dropped'
      ? endUnknown('the gateway stopped').outcome
      : stopped === 'cancelled'
        ? { status: 'cancelled' }
        : { status: 'failed', error: { code: 'timeout', message: late } };
  return {
    outcome: { ...outcome, headers: job.headers },
    deliveries: ['uncertain'],
    stopped,
    outage: stopped === 'timeout',
  };
}

function endUnknown(cause: string, headers?: UpstreamJob['headers'], details?: Json): Execution {
  const message = `The tool's upstream accepted the work, and its end cannot be learnt: ${cause}.`;
  return {
    outcome: { status: 'failed', error: { code: 'interrupted', message, details }, headers },
    deliveries: ['uncertain'],
  };
}

/** Undefined for an answer that may be different next time: a job that runs, an outage, or a secret that is being replaced. */
function refusalIn(answer: Exchange): string | undefined {
  if (answer.kind === 'broken') return answer.lasting && answer.sent ? answer.cause : undefined;
  const { status = 200, failed, body } = answer;
  const said = body.kind === 'value' && complaintIn(body.value);
  const asked = `when asked for the job${said ? ` (${shorten(said, 300)})` : ''}`;
  if (failed) return `it reported an error ${asked}`;
  const isRefusal = status >= 300 && status < 500 && status !== 408 && status !== 429;
  return isRefusal ? `it answered ${status} ${asked}` : undefined;
}

/** With a limit of its own, so that one request that hangs does not use up the call's time. */
async function askOnce(poll: Send, { id, signal, holding }: Following): Promise<Exchange> {
  const control = new Stopper();
  const timer = setTimeout(() => control.abort(), limits.pollAnswerMsMax);
  const forget = whenAborted(signal, () => control.abort());
  holding.release();
  return poll({ invocationId: id, signal: control, holding }).finally(() => (clearTimeout(timer), forget()));
}

/** False where it must stop. */
async function rest(ms: number, { signal, mustYield }: Following): Promise<boolean> {
  const end = performance.now() + ms;
  while (!signal.aborted && !mustYield()) {
    const left = end - performance.now();
    if (left <= 0) return true;
    await pause(Math.min(left, limits.pollMsDefault), signal);
  }
  return false;
}
