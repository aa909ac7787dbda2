import { setTimeout as sleep } from 'node:timers/promises';
import type { AttemptEntry, Receipt } from '#audit';
import type { Attempt, Exchange, Send } from '#connectors';
import type { Definition } from '#contracts';
import { limits } from '#kernel';

const passingStatuses = [429, 502, 503, 504];

/** How long to pause before trying again, after `made` attempts. Undefined where it must not be tried again. */
export function pauseBeforeRetry(
  exchange: Exchange,
  made: number,
  { effect, retries = limits.retriesDefault }: Pick<Definition, 'effect' | 'retries'>,
): number | undefined {
  const mayHaveRun = exchange.kind === 'reply' || exchange.sent;
  const passing =
    exchange.kind === 'reply'
      ? passingStatuses.includes(exchange.status ?? 200) || (exchange.staleToken === true && made === 1)
      : !exchange.lasting;
  if (made > retries || !passing || (effect === 'write' && mayHaveRun)) return undefined;
  return backoffMs(made, exchange.kind === 'reply' ? exchange.retryAfterMs : undefined);
}

export function backoffMs(made: number, retryAfterMs = 0): number {
  const backoff = Math.min(limits.backoffMsFirst * 2 ** (made - 1), limits.backoffMsMax);
  // The jitter comes on top of Retry-After too, or all who were told the same would return together.
  return Math.max(backoff / 2, retryAfterMs) + (Math.random() * backoff) / 2;
}

/** Sends, and sends again while that is safe and there is time. Returns the last exchange. */
export async function makeAttempts(
  { id }: Receipt,
  send: Send,
  definitionNow: () => Definition,
  {
    signal,
    holding,
    deadline,
    onProgress,
  }: Pick<Attempt, 'signal' | 'holding' | 'onProgress'> & { readonly deadline: number },
): Promise<{ exchange: Exchange; attempts: AttemptEntry[]; sessionLost: boolean }> {
  const attempts: AttemptEntry[] = [];
  let [everSent, sessionLost] = [false, false];
  for (;;) {
    const startedAt = new Date();
    holding.release();
    const exchange = await send({ invocationId: id, signal, holding, onProgress });
    const durationMs = Date.now() - startedAt.getTime();
    attempts.push(
      exchange.kind === 'reply'
        ? { startedAt, durationMs, upstreamStatus: exchange.status }
        : { startedAt, durationMs, cause: exchange.cause },
    );
    everSent ||= exchange.kind === 'reply' || exchange.sent;
    sessionLost ||= exchange.sessionLost === true;

    const pauseMs = pauseBeforeRetry(exchange, attempts.length, definitionNow());
    const last = {
      exchange: exchange.kind === 'reply' ? exchange : { ...exchange, sent: everSent },
      attempts,
      sessionLost,
    };
    // The upstream's own answer tells the model more than a timeout would.
    if (pauseMs === undefined || performance.now() + pauseMs >= deadline) return last;
    if (!(await sleep(pauseMs, true, { signal }).catch(() => false))) {
      return { exchange: { kind: 'broken', sent: everSent, cause: 'it was stopped' }, attempts, sessionLost };
    }
    if (everSent && definitionNow().effect === 'write') return last;
  }
}
