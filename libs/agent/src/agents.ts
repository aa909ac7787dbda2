import { auditUnavailable, writesOfEarlierRuns } from '#audit';
import { rateWindow, Slots, takeRate, type CallContext } from '#calls';
import type { AgentEntry, ChatRequest } from '#contracts';
import {
  err,
  errorCodes,
  fail,
  limits,
  ok,
  shorten,
  whenAborted,
  writeJson,
  type Failure,
  type JsonObject,
  type Result,
} from '#kernel';
import type { Caller, Snapshot } from '#snapshot';
import { runLoop, type Loop } from './loop.js';
import { checkInput, openingOf } from './prompt.js';
import type { Answer, Parts, Progress, RunState } from './run-state.js';
import { say } from './sentences.js';
import { Toolbox } from './toolbox.js';
import { TranscriptWriter } from './transcript.js';

export interface Chat {
  readonly context: CallContext & { readonly runId: string };
  readonly request: ChatRequest;
  /** Aborted where the client has gone. */
  readonly signal: AbortSignal;
  readonly progress: Progress;
  readonly idempotencyKey?: string;
  /** How often the client says that it has sent this request before. */
  readonly retries?: number;
  /** For an admin's own errands: the agent as it should be for this run, whatever the admin's roles grant. */
  readonly lent?: AgentEntry;
}

const stops = {
  gone: fail('interrupted', say('client_gone')).error,
  late: fail('timeout', say('run_too_long', { minutes: limits.runMsMax / 60_000 })).error,
  stopping: fail('unavailable', say('gateway_stopped_run')).error,
};

export function findAgent(snapshot: Snapshot, caller: Caller, name: string): Result<AgentEntry> {
  const agent = snapshot.agentsOf(caller).find((granted) => granted.name === name);
  // One message for "none" and "not yours".
  const none = say('agent_not_yours', { name: shorten(name, 100) });
  return agent ? ok(agent) : fail('not_found', snapshot.agents.size === 0 ? say('no_agent_yet') : none);
}

/** Admits, runs and records conversations with agents. */
export class Agents {
  private readonly slots = new Slots();
  private readonly running = new Set<AbortController>();

  constructor(private readonly parts: Parts) {}

  async chat(chat: Chat): Promise<Result<Answer>> {
    const control = new AbortController();
    const forget = whenAborted(chat.signal, () => control.abort(stops.gone));
    const timer = setTimeout(() => control.abort(stops.late), limits.runMsMax);
    this.running.add(control);
    try {
      return await this.parts.pipeline.inFlight.track(this.recorded({ ...chat, signal: control.signal }));
    } finally {
      this.running.delete(control);
      clearTimeout(timer);
      forget();
    }
  }

  /** Ends the runs that outlasted a drain. Each still gets its outcome. */
  cut(): void {
    for (const control of this.running) control.abort(stops.stopping);
  }

  private async recorded(chat: Chat): Promise<Result<Answer>> {
    const { platform, snapshots, recorder } = this.parts;
    const { request, signal } = chat;
    const { runId: id, caller, endUser, traceId } = chat.context;
    const snapshot = snapshots.current;
    const who = { principal: caller.name, keyId: caller.keyId, endUser, traceId };
    const requestDigest = platform.keyring.mac('digest', writeJson([caller.name, endUser, request]));
    const receipt = await recorder.recordRun({
      id,
      agent: request.model,
      revision: snapshot.revision,
      requestDigest,
      ...who,
    });
    if (!receipt.ok) return receipt;

    const agent = chat.lent ? ok(chat.lent) : findAgent(snapshot, caller, request.model);
    const opening = agent.ok ? openingOf(agent.value, request.messages) : [];
    const parameters = passedOn(request);
    const transcript = new TranscriptWriter(opening, parameters);
    const loop = {
      request,
      opening,
      parameters,
      transcript,
      slots: this.slots,
      standing: () => this.standing(chat),
    };
    const played = agent.ok
      ? await this.play({ ...this.parts, ...chat, agent: agent.value }, loop, () =>
          this.checkRetry(chat, requestDigest),
        )
      : agent;

    const answer = !played.ok && signal.aborted ? err(signal.reason as Failure) : played;
    const end =
      answer.ok || answer.error === stops.gone
        ? await transcript.end(answer.ok ? 'succeeded' : 'cancelled')
        : await transcript.end(transcript.turns.length === 0 ? 'refused' : 'failed', answer.error);
    await recorder.finishRun(id, end);
    return answer;
  }

  private async play(
    run: RunState,
    loop: Omit<Loop, 'toolbox' | 'forced'>,
    checkRetry: () => Promise<Result<void>>,
  ): Promise<Result<Answer>> {
    try {
      const fresh = await checkRetry();
      if (!fresh.ok) return fresh;
      const [principal, { name, rateLimit }] = [run.context.caller.name, run.agent];
      const windows = rateWindow(rateLimit, `${principal} agent ${name}`, `requests to ${name}`);
      const counted = await takeRate(run.pipeline.journal, { principal, windows });
      if (!counted.ok) return counted;
      const taken = await checkInput(run.agent, loop.request.messages);
      if (!taken.ok) return taken;
      const toolbox = new Toolbox(run);
      const forced = await toolbox.open(loop.request);
      return forced.ok ? await runLoop(run, { ...loop, toolbox, forced: forced.value }) : forced;
    } catch (error) {
      run.platform.log.error({ err: error }, 'internal_error');
      return fail('internal_error', errorCodes.internal_error.meaning);
    }
  }

  /** An SDK that gave up waiting never saw x-should-retry, and sends the request again by itself. */
  private async checkRetry(
    { context, retries = 0, idempotencyKey }: Chat,
    requestDigest: Buffer,
  ): Promise<Result<void>> {
    const asked = { id: context.runId, principal: context.caller.name, requestDigest };
    const writes =
      retries > 0 && !idempotencyKey
        ? await writesOfEarlierRuns(this.parts.platform.prisma, asked, retries)
        : [];
    if (writes.length === 0) return ok(undefined);
    const message =
      'Your client repeated this request by itself, and an earlier try had already made writes. Read these invocations before you ask again.';
    return fail('conflict', message, { invocations: writes });
  }

  /** A run can last minutes, so its key and roles are read again before each step. */
  private standing({ context, request, signal, lent }: Chat): Result<Caller> {
    const { snapshots } = this.parts;
    if (signal.aborted) return err(signal.reason as Failure);
    if (!snapshots.fresh) return auditUnavailable;
    const caller = snapshots.current.reauthenticate(context.caller);
    if (!caller.ok) return fail('unauthenticated', say('key_ended_in_run'));
    const agent = lent ? ok(lent) : findAgent(snapshots.current, caller.value, request.model);
    return agent.ok ? caller : agent;
  }
}

const ours = new Set([
  'model',
  'messages',
  'stream',
  'stream_options',
  'tool_choice',
  'n',
  'tools',
  'functions',
  'function_call',
]);

const passedOn = (request: ChatRequest): JsonObject =>
  Object.fromEntries(Object.entries(request).filter(([name]) => !ours.has(name)));
