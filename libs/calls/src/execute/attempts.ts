import type { AttemptEntry } from '#audit';
import type { Attempt, Exchange, Send } from '#connectors';
import type { Definition } from '#contracts';
import { limits, pause } from '#kernel';
import { didNothing, type Delivery } from '../execution.js';

const transientStatuses = [429, 502, 503, 504];

/** A proxy can answer 5xx after its backend did the work, and a 301, 302 or 303 often follows a finished POST. */
export function deliveryOf(exchange: Exchange, nothingRanOn: readonly number[] = []): Delivery {
  if (exchange.kind === 'broken') return exchange.sent ? 'uncertain' : 'unsent';
  const { status = 200 } = exchange;
  if (nothingRanOn.includes(status)) return 'declined';
  return [301, 302, 303].includes(status) || (status >= 500 && status !== 501) ? 'uncertain' : 'answered';
}

/** How long to pause before trying again, after `made` attempts. Undefined where it must not be tried again. */
export function pauseBeforeRetry(
  exchange: Exchange,
  made: number,
  { effect, retries = limits.retriesDefault }: Pick<Definition, 'effect' | 'retries'>,
  nothingRanOn?: readonly number[],
): number | undefined {
  const unsent = didNothing(deliveryOf(exchange, nothingRanOn));
  const transient =
    exchange.kind === 'reply'
      ? unsent ||
        transientStatuses.includes(exchange.status ?? 200) ||
        (exchange.staleToken === true && made === 1)
      : !exchange.lasting;
  if (made > retries || !transient || (effect === 'write' && !unsent)) return undefined;
  return backoffMs(made, exchange.kind === 'reply' ? exchange.retryAfterMs : undefined);
}

export function backoffMs(made: number, retryAfterMs = 0): number {
  const backoff = Math.min(limits.backoffMsFirst * 2 ** (made - 1), limits.backoffMsMax);
  // The jitter comes on top of Retry-After too, or all who were told the same would return together.
  return Math.max(backoff / 2, retryAfterMs) + (Math.random() * backoff) / 2;
}

interface Attempting extends Pick<Attempt, 'signal' | 'holding' | 'onProgress'> {
  readonly id: string;
  readonly deadline: number;
  readonly definitionNow: () => Definition;
}

interface Attempts {
  /** The last one. */
  readonly exchange: Exchange;
  readonly attempts: AttemptEntry[];
  readonly deliveries: Delivery[];
  readonly sessionLost: boolean;
}

/** Sends, and sends again while that is safe and there is time. */
export async function makeAttempts(
  send: Send,
  nothingRanOn: readonly number[],
  { id, signal, holding, deadline, onProgress, definitionNow }: Attempting,
): Promise<Attempts> {
  const attempts: AttemptEntry[] = [];
  const deliveries: Delivery[] = [];
  // Read once, so that a step of the wall clock changes no duration.
  const wallOffset = Date.now() - performance.now();
  let sessionLost = false;
  for (;;) {
    const start = performance.now();
    holding.release();
    const exchange = await send({ invocationId: id, signal, holding, onProgress });
    const [startedAt, durationMs] = [new Date(wallOffset + start), Math.round(performance.now() - start)];
    attempts.push(
      exchange.kind === 'reply'
        ? { startedAt, durationMs, upstreamStatus: exchange.status }
        : { startedAt, durationMs, cause: exchange.cause },
    );
    deliveries.push(deliveryOf(exchange, nothingRanOn));
    sessionLost ||= exchange.sessionLost === true;

    const last = { exchange, attempts, deliveries, sessionLost };
    const pauseMs = pauseBeforeRetry(exchange, attempts.length, definitionNow(), nothingRanOn);
    // The upstream's own answer tells the model more than a timeout would.
    if (pauseMs === undefined || performance.now() + pauseMs >= deadline) return last;
    if (!(await pause(pauseMs, signal)))
      return { ...last, exchange: { kind: 'broken', sent: false, cause: 'it was stopped' } };
    if (definitionNow().effect === 'write' && !deliveries.every(didNothing)) return last;
  }
}
