import { hash } from 'node:crypto';
import { secretPlaces, textForBug, type CallContext, type Decision, type Traced } from '#calls';
import type { ModelCall } from '#connectors';
import { bytesOf, isOpen, type ChatMessage, type Invocation, type TurnRecord } from '#contracts';
import { canonicalJson, paced, writeJson, type Json, type Result } from '#kernel';
import { versionsOf, type Caller, type Snapshot } from '#snapshot';
import { Repeats } from './repeats.js';
import type { RunState } from './run-state.js';
import { ToolResults } from './tool-results.js';
import type { Toolbox } from './toolbox.js';
import type { TranscriptWriter } from './transcript.js';

interface Made {
  readonly invocation?: Invocation;
  readonly repeated?: true;
  /** Where there is no invocation. */
  readonly text?: string;
}

interface Asked {
  readonly call: ModelCall;
  readonly maskedArguments?: Json;
  /** Undefined where the run ended before the call's turn came. */
  readonly made?: Made;
}

const resultsOf = (steps: Invocation['steps'] = []): Json[] => steps.map(({ result = null }) => result);

/** The same for calls that are the same once repaired. */
const identityOf = (call: ModelCall, { admission, entry }: Decision): string =>
  hash(
    'sha256',
    canonicalJson([call.name, admission.args?.value ?? entry.payload.arguments ?? call.arguments]),
  );

/** Makes the calls that a run's model asks for, through the pipeline, as the run's caller. */
export class Calls {
  readonly repeats = new Repeats();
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
  async note(calls: readonly ModelCall[]): Promise<void> {
    const asked: Asked[] = [];
    for await (const call of paced(calls))
      asked.push({ call, maskedArguments: this.decide(this.run.context, call).entry.payload.arguments });
    this.transcript.asked(asked);
  }

  /** Returns the messages that answer the calls. */
  async make(calls: readonly ModelCall[], turn: TurnRecord): Promise<ChatMessage[]> {
    const { tools } = this.run.snapshots.current;
    const together = calls.every(({ name }) => !mayChangeThings(tools, name));
    const making: Promise<Asked>[] = [];
    for await (const call of paced(calls)) {
      const one = this.makeOne(call);
      making.push(one);
      if (!together) await one;
    }
    const asked = await Promise.all(making);
    this.transcript.asked(asked);
    this.repeats.endTurn();

    const messages = asked.flatMap(({ call, made }): ChatMessage[] => {
      if (!made) return [];
      const { invocation, repeated, text = '' } = made;
      turn.calls.push({ tool: this.transcript.nameOf(call), invocationId: invocation?.id ?? null, repeated });
      const content = invocation ? this.results.textOf(call.id, invocation, repeated === true) : text;
      return [{ role: 'tool', tool_call_id: call.id, content }];
    });
    return [...messages, ...this.results.takeImages()];
  }

  private decide(context: CallContext, call: ModelCall): Decision {
    const decision = this.run.pipeline.decide(context, { tool: call.name, arguments: call.arguments });
    this.transcript.masker.learnFrom(decision.masker);
    return decision;
  }

  /** A call is decided once, when its turn comes, and that decision is the one that runs. */
  private async makeOne(call: ModelCall): Promise<Asked> {
    const caller = this.standing();
    const context = caller.ok ? { ...this.run.context, caller: caller.value } : this.run.context;
    const decision = this.decide(context, call);
    const asked = { call, maskedArguments: decision.entry.payload.arguments };
    if (!caller.ok) return asked;
    const identity = identityOf(call, decision);
    try {
      const made =
        call.name === this.toolbox.searchName
          ? await this.search(context, call, identity)
          : await this.invoke(context, call, decision, identity);
      return { ...asked, made };
    } catch (error) {
      this.repeats.noteFailure(identity);
      return { ...asked, made: { text: textForBug(this.run.platform.log, error) } };
    }
  }

  private async search({ caller }: CallContext, call: ModelCall, identity: string): Promise<Made> {
    const found = await this.toolbox.search(caller, call.arguments);
    if (!found.ok) this.repeats.noteFailure(identity);
    return { text: found.ok ? found.value : writeJson({ status: 'refused', error: found.error }) };
  }

  private async invoke(
    context: CallContext,
    call: ModelCall,
    decision: Decision,
    identity: string,
  ): Promise<Made> {
    const { pipeline, signal, idempotencyKey, progress } = this.run;
    const { masker, entry } = decision;
    const { effect = 'write' } = entry;
    const earlier = this.repeats.holdBack(identity);
    progress.calling();
    const request = {
      tool: call.name,
      arguments: call.arguments,
      ...(idempotencyKey && effect !== 'read' && !earlier && this.repeats.nextKeys(idempotencyKey, identity)),
      // Cutting a write short would only make its outcome unknown.
      signal: effect === 'read' ? signal : undefined,
    };
    const invocation: Traced = await (earlier
      ? this.follow(context, earlier)
      : pipeline.invoke(context, request, decision));
    const { id, tool, status, error, result = null, content } = invocation;
    this.repeats.note(identity, effect, invocation);
    if (error) this.repeats.noteFailure(identity);

    // So that a secret in a result is hidden where the model repeats it.
    masker
      .withResultPaths(invocation[secretPlaces] ?? [])
      .maskResult([result, ...resultsOf(invocation.steps)]);
    this.transcript.masker.learnFrom(masker);
    const media = content?.some((block) => bytesOf(block) !== undefined) || undefined;
    progress.called({ id, tool, arguments: entry.payload.arguments, status, errorCode: error?.code, media });
    return { invocation, repeated: earlier && true };
  }

  private async follow(context: CallContext, earlier: Invocation): Promise<Invocation> {
    if (!isOpen(earlier.status)) return earlier;
    const { approval, queued } = context.waitMs;
    const now = await this.run.ownCalls.read(
      context,
      earlier.id,
      earlier.status === 'awaiting_approval' ? approval : queued,
    );
    return now.ok ? now.value : earlier;
  }
}

/** Whether any version that a call of this tool could get is more than a read. */
function mayChangeThings(tools: Snapshot['tools'], name: string): boolean {
  return versionsOf(tools, name).some(({ definition: { effect, workflow } }) =>
    workflow ? workflow.steps.some(({ tool }) => mayChangeThings(tools, tool)) : effect !== 'read',
  );
}
