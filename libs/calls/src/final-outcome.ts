import type { SecretPath } from '#arguments';
import type { Effect, Outcome, StepReport } from '#contracts';
import { errorCodes, invitesRetry, objectIn, type ErrorCode, type Failure } from '#kernel';
import { didNothing, type Delivery } from './execution.js';

export interface FinalOutcome {
  readonly outcome: Outcome;
  /** Its caller may try again, so the same Idempotency-Key must start a new call. */
  readonly freesKey?: boolean;
  /** It used nothing up, so its rate limits get it back. */
  readonly refunds?: boolean;
}

/** The steps of a workflow that ends early, once none can start any more. */
export interface SettledSteps {
  readonly reports: readonly StepReport[];
  /** One of them was told that it is safe to try again. */
  readonly invitesRetry?: boolean;
  /** Where the reports' results hold secrets. */
  readonly secrets?: readonly SecretPath[];
}

const doNotRepeat =
  'It may have taken effect. Do not repeat it: check with a tool that reads, or tell the user.';

export const adviceAfterDoubt = (effect: Effect): string =>
  ({
    write: doNotRepeat,
    idempotent: 'It may have taken effect. It is safe to try again later.',
    read: 'It is safe to try again later.',
  })[effect];

const willNotHelp = 'Calling it again will not help until an admin has fixed this. Tell the user.';

const isPermanent = (error?: Failure): boolean => objectIn(error?.details).permanent === true;

const unanswered: readonly ErrorCode[] = ['timeout', 'upstream_unreachable'];

/** A person's decision stands, and asking for one counts against the rate limits. */
const wasDecidedByPerson = (error?: Failure): boolean =>
  !error || error.code === 'approval_rejected' || error.code === 'approval_expired';

const withAdvice = (outcome: Outcome, error: Failure, advice: string, code = error.code): Outcome => ({
  ...outcome,
  error: { ...error, code, message: `${error.message} ${advice}` },
});

/** The outcome that is true of all a call's attempts together. `deliveries` covers every process that held it. */
export function afterAttempts(
  outcome: Outcome,
  effect: Effect,
  deliveries: readonly Delivery[],
): FinalOutcome {
  const { status, error } = outcome;
  if (status === 'succeeded') return { outcome };
  if (status === 'unknown') return { outcome, freesKey: effect !== 'write' };
  if (deliveries.every(didNothing)) {
    const mayRetry = !wasDecidedByPerson(error);
    const declined = deliveries.includes('declined');
    const advice = `${declined ? 'It did nothing' : 'Nothing was sent'}. ${isPermanent(error) ? willNotHelp : adviceAfterDoubt('read')}`;
    const told = error && status === 'failed' ? withAdvice(outcome, error, advice) : outcome;
    return { outcome: told, freesKey: mayRetry, refunds: mayRetry && !declined };
  }

  const inDoubt = effect !== 'read' && deliveries.includes('uncertain');
  const unknown = { ...outcome, status: 'unknown' } as const;
  if (!error) {
    const cancelled = { code: 'interrupted', message: 'The call was cancelled after it was sent.' } as const;
    if (inDoubt && effect === 'write') return { outcome: withAdvice(unknown, cancelled, doNotRepeat) };
    return { outcome: inDoubt ? { ...outcome, notice: 'It was sent, and may have taken effect.' } : outcome };
  }
  if (status === 'refused') {
    // A refusal's own words say that nothing ran.
    const message = `The call was interrupted, and could not be run again: ${errorCodes[error.code].meaning}`;
    const told = inDoubt
      ? withAdvice(unknown, { code: 'interrupted', message }, adviceAfterDoubt(effect))
      : ({ status: 'failed', error: { code: error.code, message } } as const);
    return { outcome: told, freesKey: effect !== 'write' };
  }
  if (inDoubt && effect === 'write')
    return { outcome: withAdvice(unknown, error, doNotRepeat, codeInDoubt(error)) };
  if (inDoubt && deliveries.at(-1) === 'answered' && error.code === 'upstream_error') {
    const advice =
      'An earlier try of this call may have taken effect, which can be the reason for this answer. Check with a tool that reads, or tell the user.';
    return { outcome: withAdvice(unknown, error, advice) };
  }
  if (isPermanent(error))
    return {
      outcome: inDoubt ? withAdvice(outcome, error, 'It may have taken effect.') : outcome,
      freesKey: true,
    };
  return inDoubt || unanswered.includes(error.code)
    ? { outcome: withAdvice(outcome, error, adviceAfterDoubt(inDoubt ? effect : 'read')), freesKey: true }
    : { outcome };
}

/** A proxy sends 502 and 504 when it has lost track of a request. A 303 often follows a finished POST. */
function codeInDoubt({ code, details }: Failure): ErrorCode {
  const lostTrack = [303, 502, 504].some((status) => status === objectIn(details).status);
  return code === 'upstream_unreachable' || lostTrack ? 'interrupted' : code;
}

/** The outcome of a workflow that did not succeed. It names the steps that took effect, so that no write is repeated. */
export function afterSteps(outcome: Outcome, { reports, ...settled }: SettledSteps): FinalOutcome {
  const { status, error } = outcome;
  const steps = [...reports];
  const changed = steps.filter(({ tookEffect }) => tookEffect);
  if (changed.length === 0) {
    const started = steps.some(({ invocationId }) => invocationId);
    const refused = status === 'refused' && !wasDecidedByPerson(error);
    return {
      outcome: { ...outcome, status: status === 'refused' && started ? 'failed' : status, steps },
      freesKey: refused || (error && (invitesRetry(error.code) || settled.invitesRetry)),
      refunds: !started && refused,
    };
  }

  const inDoubt =
    status === 'unknown' || changed.some((step) => ['unknown', 'running'].includes(step.status));
  const advice = `These steps have, or may have, taken effect: ${changed.map(({ id }) => id).join(', ')}. Do not call this tool again: read steps, and tell the user.`;
  if (!error && !inDoubt) return { outcome: { status, notice: advice, steps } };
  const code = error?.code ?? 'interrupted';
  const cause =
    status === 'refused'
      ? `The workflow could not go on. ${errorCodes[code].meaning}`
      : (error?.message ?? 'The workflow was cancelled.');
  const told = { code, message: `${cause} ${advice}` };
  return { outcome: { status: inDoubt ? 'unknown' : 'failed', error: told, steps } };
}
