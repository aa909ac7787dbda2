import { setTimeout as sleep } from 'node:timers/promises';
import { backoffMs, type Slots } from '#calls';
import {
  modelCauses,
  wordCause,
  type Delta,
  type ModelFault,
  type ModelReply,
  type ModelRequest,
} from '#connectors';
import { modelsOf, type ModelChoice, type TurnRecord } from '#contracts';
import { err, fail, limits, type Err, type Failure, type Result } from '#kernel';
import type { RunState } from './run-state.js';
import { say } from './sentences.js';

type Ask = Omit<ModelRequest, 'model'>;

/** Most likely the request is at fault. Some providers also turn down a key this way. */
const isCallers = ({ status }: ModelFault): boolean => status === 400 || status === 413 || status === 422;

const isPassing = ({ status, lasting }: ModelFault): boolean =>
  status === undefined ? !lasting : status >= 500 || [408, 409, 429].includes(status);

/** An agent's models, with retries and fallbacks. Asking one has no effect, so it is safe to repeat. */
export class Models {
  /** A run stays with the fallback that answered it. */
  private choices: ModelChoice[];

  constructor(
    private readonly run: RunState,
    private readonly slots: Slots,
  ) {
    this.choices = modelsOf(run.agent);
  }

  /** Notes in `turn` who answered, and who did not. Without `onDelta`, nothing is passed on before the reply is whole. */
  async ask(request: Ask, turn: TurnRecord, onDelta?: (delta: Delta) => void): Promise<Result<ModelReply>> {
    const { agent, signal } = this.run;
    let spoke = false;
    const passOn = (delta: Delta): void => {
      // Reasoning is no part of the answer, so it may start again.
      spoke ||= onDelta !== undefined && Boolean(delta.delta.content ?? delta.delta.refusal);
      onDelta?.(delta);
    };

    for (let made = 1; ; made++) {
      const [choice = agent, ...fallbacks] = this.choices;
      const reply = await this.attempt(choice, request, passOn);
      if (reply.ok) {
        Object.assign(turn, { upstream: choice.upstream, model: choice.model });
        return reply;
      }
      const fault = reply.error;
      // A provider's words can quote the conversation, and this list is evidence.
      turn.faults.push({ upstream: choice.upstream, cause: fault.cause.replace(/: .*/s, '') });
      // Text that the caller has seen cannot be taken back.
      if (spoke || signal.aborted) return failureOf(fault);
      const pauseMs = backoffMs(made, fault.retryAfterMs);
      if (
        isPassing(fault) &&
        made <= (agent.retries ?? limits.retriesDefault) &&
        pauseMs <= limits.modelRetryPauseMsMax
      ) {
        await sleep(pauseMs, undefined, { signal }).catch(() => undefined);
      } else if (fallbacks.length > 0) {
        [this.choices, made] = [fallbacks, 0];
      } else return failureOf(fault);
    }
  }

  private async attempt(
    { upstream: name, model }: ModelChoice,
    request: Ask,
    onDelta: (delta: Delta) => void,
  ): Promise<Result<ModelReply, ModelFault>> {
    const { platform, context, snapshots, pipeline, agent, signal } = this.run;
    const upstream = snapshots.current.upstreams.get(name);
    if (!upstream?.client.ask)
      return err({
        kind: 'broken',
        lasting: true,
        cause: modelCauses.unusable,
      });
    const free = this.slots.take(upstream, { principal: context.caller.name });
    if (!free) return err({ kind: 'broken', cause: modelCauses.full });
    const silenceMsMax = agent.timeoutMs ?? limits.modelTimeoutMsDefault;
    const holding = platform.heldBytes.open(context.caller.name);
    return upstream.client
      .ask(
        { ...request, model },
        { network: pipeline.outbound.network, signal, holding, silenceMsMax, onDelta },
      )
      .finally(() => {
        free();
        holding.release();
      });
  }
}

function failureOf(fault: ModelFault): Err<Failure> {
  const { kind, status, retryAfterMs = 1000 } = fault;
  const cause = wordCause(fault.cause);
  if (isCallers(fault)) return fail('invalid_request', say('model_refused', { cause }));
  const failure = say('model_silent', { cause });
  const message = status === 401 || status === 403 ? say('check_model_key', { failure }) : failure;
  if (status === 429)
    return fail('rate_limited', message, { retryAfterSeconds: Math.ceil(retryAfterMs / 1000) });
  return fail(
    ({ status: 'upstream_error', broken: 'upstream_unreachable', timeout: 'timeout' } as const)[kind],
    message,
  );
}
