import { auditUnavailable, type CallEntry, type Receipt, type Recorder } from '#audit';
import type { Dispatcher } from '#connectors';
import type { Invocation, Outcome } from '#contracts';
import { newId, type Failure } from '#kernel';
import type { Platform } from '#platform';
import type { Follower } from '#snapshot';
import { admit, type Admitted } from './admit.js';
import type { CallContext, CallRequest } from './call.js';
import { maskArguments, outcomeEntry } from './evidence.js';
import { judgeExchange } from './judge-exchange.js';

/** The one path of a tool call, whatever protocol brought it. */
export class Pipeline {
  private readonly inFlight = new Set<Promise<unknown>>();

  constructor(
    private readonly platform: Platform,
    private readonly follower: Follower,
    private readonly recorder: Recorder,
    readonly dispatcher: Dispatcher,
  ) {}

  invoke(context: CallContext, request: CallRequest): Promise<Invocation> {
    const call = this.run(context, request).finally(() => this.inFlight.delete(call));
    this.inFlight.add(call);
    return call;
  }

  /** Waits for the calls in progress, those whose callers have gone included. */
  async drain(): Promise<void> {
    await Promise.allSettled(this.inFlight);
  }

  private async run({ caller, ...context }: CallContext, request: CallRequest): Promise<Invocation> {
    const id = newId();
    const startedAt = performance.now();
    const snapshot = this.follower.current;
    const admission = admit(snapshot, this.dispatcher, caller, request);
    const head = { id, tool: request.tool, version: admission.version?.version ?? null };
    const timed = (outcome: Outcome): Outcome => ({
      ...outcome,
      durationMs: Math.round(performance.now() - startedAt),
    });
    const refused = (error: Failure): Outcome => timed({ status: 'refused', error });

    if (!this.follower.fresh) {
      this.platform.tally.note('audit_unavailable');
      return { ...head, ...refused(auditUnavailable.error) };
    }

    const { payload, masker } = maskArguments(snapshot, this.platform.keyring, request, admission);
    const entry: CallEntry = {
      ...context,
      id,
      tool: request.tool,
      version: admission.version?.version,
      effect: admission.version?.definition.effect,
      principal: caller.name,
      keyId: caller.keyId,
      revision: snapshot.revision,
      reason: admission.admitted ? 'allowed' : admission.reason,
      rule: admission.rule,
      payload,
    };
    if (!admission.admitted) {
      const refusal = refused(admission.failure);
      const recorded = await this.recorder.record(entry, outcomeEntry(refusal, masker, { attempts: 0 }));
      return { ...head, ...(recorded.ok ? refusal : refused(recorded.error)) };
    }

    const deadlineAt = new Date(Date.now() + admission.version.definition.timeoutMs);
    const receipt = await this.recorder.record({ ...entry, deadlineAt });
    if (!receipt.ok) return { ...head, ...refused(receipt.error) };

    const { outcome, ...sending } = await dispatch(receipt.value, admission);
    const ended = timed(outcome);
    await this.recorder.finish(receipt.value, outcomeEntry(ended, masker, sending));
    return { ...head, ...ended };
  }
}

async function dispatch(
  { id }: Receipt,
  { send, version: { definition } }: Admitted,
): Promise<{ outcome: Outcome; attempts: number; upstreamStatus?: number }> {
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(), definition.timeoutMs);
  const exchange = await send({ invocationId: id, signal: deadline.signal }).finally(() =>
    clearTimeout(timer),
  );
  return {
    outcome: judgeExchange(id, exchange, deadline.signal.aborted, definition),
    attempts: 1,
    upstreamStatus: exchange.kind === 'reply' ? exchange.status : undefined,
  };
}
