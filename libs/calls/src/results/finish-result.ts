import { maskedPlaces, type Masker, type SecretPath } from '#arguments';
import { maskOutcome, type OutcomePayload } from '#audit';
import type { Outcome } from '#contracts';
import { extend } from '#kernel';
import type { KeptOutcome } from '../open-call.js';
import { storedOutcome } from './store-outcome.js';

interface Finishing {
  readonly arrivedAt: number;
  /** It knows the call's secrets. */
  readonly masker: Masker;
  /** Of a workflow or a step, whose result can flow into other calls. */
  readonly tracesSecrets?: boolean;
  /** In the results that its steps report. */
  readonly secrets?: readonly SecretPath[];
}

/**
 * Every outcome leaves through here, once: fresh, cached, a fallback, a workflow's or a refusal. It gives what the
 * caller gets, which a repeat of the call gets too, and what the record stores.
 */
export function finishResult(
  given: Outcome,
  { arrivedAt, masker, tracesSecrets, secrets: ofSteps }: Finishing,
): { outcome: KeptOutcome; stored: OutcomePayload } {
  const { result } = given;
  const masked = maskOutcome(given, given.status, masker);
  const durationMs = Math.min(2 ** 31 - 1, Math.max(0, Math.round(performance.now() - arrivedAt)));
  const secrets = tracesSecrets && result !== undefined ? maskedPlaces(result, masked.result) : ofSteps;
  return { outcome: extend(given, { durationMs, secrets }), stored: storedOutcome(masked) };
}
