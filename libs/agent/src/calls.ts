import { createHash } from 'node:crypto';
import type { Masker } from '#arguments';
import type { ModelCall } from '#connectors';
import { bytesOf, isOpen, type ChatMessage, type Invocation, type TurnRecord } from '#contracts';
import { secretPlaces, textForBug, type CallContext, type Decided, type Traced } from '#invocation';
import { canonicalJson, paced, writeJson, type Json, type Result } from '#kernel';
import type { Caller } from '#snapshot';
import type { RunState } from './run-state.js';
import { ToolResults } from './tool-results.js';
import type { Toolbox } from './toolbox.js';
import type { TranscriptWriter } from './transcript.js';

interface Planned {
  readonly call: ModelCall;
  readonly isSearch: boolean;
  readonly effect: Decided['entry']['effect'];
  /** The same for calls that are the same once repaired. */
  readonly identity: string;
  readonly maskedArguments?: Json;
  readonly masker: Masker;
}

interface Made {
  readonly planned: Planned;
  readonly invocation?: Invocation;
  readonly repeated?: true;
  /** Where there is no invocation. */
  readonly text?: string;
  readonly failed: boolean;
}

const resultsOf = (steps: Invocation['steps'] = []): Json[] => steps.map(({ result = null }) => result);

/** Makes the calls that a run's model asks for, through the pipeline, as the run's caller. */
export class Calls {
  /** The model has repeated a call that it had seen fail. */
  stuck = false;
  private readonly failures = new Set<string>();
  /** Calls that must not start again: writes that may have happened, and whatever still waits. */
  private readonly started = new Map<string, Invocation>();
  private readonly results: ToolResults;

  constructor(
    private readonly run: RunState,
    private readonly toolbox: Toolbox,
    private readonly transcript: TranscriptWriter,
    /** The caller as it stands now, or why the run is over. */
    private readonly standing: () => Result<Caller>,
  ) {
    this.results = new ToolResults(run.agent.vision);
  }

  /** Puts the calls into the transcript, masked, and runs nothing. */
  async note(calls: readonly ModelCall[]): Promise<Planned[]> {
    const plans: Planned[] = [];
    for await (const call of paced(calls)) plans.push(this.plan(call));
    this.transcript.asked(plans);
    return plans;
  }

  /** Returns the messages that answer the calls. */
  async make(calls: readonly ModelCall[], turn: TurnRecord): Promise<ChatMessage[]> {
    const plans = await this.note(calls);
    const together = plans.every(({ effect = 'read' }) => effect === 'read');
    const making: Promise<Made | undefined>[] = [];
    for await (const planned of paced(plans)) {
      const one = this.makeOne(planned).catch((error: unknown) => ({
        planned,
        text: textForBug(this.run.platform.log, error),
        failed: true,
      }));
      making.push(one);
      if (!together) await one;
    }
    const made = (await Promise.all(making)).filter((one) => one !== undefined);

    const failures = made.filter(({ failed }) => failed).map(({ planned }) => planned.identity);
    this.stuck ||= failures.some((identity) => this.failures.has(identity));
    for (const identity of failures) this.failures.add(identity);
    const messages = made.map(({ planned: { call }, invocation, repeated, text = '' }: Made): ChatMessage => {
      turn.calls.push({ tool: this.transcript.nameOf(call), invocationId: invocation?.id ?? null, repeated });
      return {
        role: 'tool',
        tool_call_id: call.id,
        content: invocation ? this.results.textOf(call.id, invocation, repeated === true) : text,
      };
    });
    return [...messages, ...this.results.takeImages()];
  }

  private plan(call: ModelCall): Planned {
    const { engine, context } = this.run;
    const { admission, entry, masker } = engine.pipeline.decide(context, {
      tool: call.name,
      arguments: call.arguments,
    });
    this.transcript.masker.learnFrom(masker);
    const same = canonicalJson([
      call.name,
      admission.args?.value ?? entry.payload.arguments ?? call.arguments,
    ]);
    return {
      call,
      isSearch: call.name === this.toolbox.searchName,
      effect: entry.effect,
      identity: createHash('sha256').update(same).digest('hex'),
      maskedArguments: entry.payload.arguments,
      masker,
    };
  }

  /** Undefined where the run ended before the call's turn came. */
  private async makeOne(planned: Planned): Promise<Made | undefined> {
    const caller = this.standing();
    if (!caller.ok) return undefined;
    if (planned.isSearch) {
      const found = await this.toolbox.search(caller.value, planned.call.arguments);
      return {
        planned,
        text: found.ok ? found.value : writeJson({ status: 'refused', error: found.error }),
        failed: !found.ok,
      };
    }

    const { identity, effect = 'write', maskedArguments } = planned;
    const context = { ...this.run.context, caller: caller.value };
    const earlier = this.started.get(identity);
    this.run.progress.calling();
    const invocation = await (earlier ? this.follow(context, earlier) : this.invoke(context, planned));
    const { id, tool, status, error, result = null, content } = invocation;
    if (isOpen(status) || (effect === 'write' && (earlier || status !== 'refused')))
      this.started.set(identity, invocation);
    else this.started.delete(identity);

    // So that a secret in a result is hidden where the model repeats it.
    planned.masker
      .withResultPaths((invocation as Traced)[secretPlaces] ?? [])
      .maskResult([result, ...resultsOf(invocation.steps)]);
    this.transcript.masker.learnFrom(planned.masker);
    const media = content?.some((block) => bytesOf(block) !== undefined) || undefined;
    this.run.progress.called({ id, tool, arguments: maskedArguments, status, errorCode: error?.code, media });
    return { planned, invocation, repeated: earlier && true, failed: error !== undefined };
  }

  private invoke(context: CallContext, { call, effect, identity }: Planned): Promise<Invocation> {
    const { engine, signal, idempotencyKey } = this.run;
    return engine.pipeline.invoke(context, {
      tool: call.name,
      arguments: call.arguments,
      idempotencyKey:
        idempotencyKey && effect === 'write' ? JSON.stringify([idempotencyKey, identity]) : undefined,
      // Cutting a write short would only make its outcome unknown.
      signal: effect === 'read' ? signal : undefined,
    });
  }

  private async follow(context: CallContext, earlier: Invocation): Promise<Invocation> {
    if (!isOpen(earlier.status)) return earlier;
    const { approval, queued } = context.waitMs;
    const now = await this.run.engine.ownCalls.read(
      context,
      earlier.id,
      earlier.status === 'awaiting_approval' ? approval : queued,
    );
    return now.ok ? now.value : earlier;
  }
}
