import type { Slots } from '#calls';
import type { HistoryItem, ModelRequest } from '#connectors';
import type { ChatMessage, ChatRequest } from '#contracts';
import { ok, type JsonObject, type Result } from '#kernel';
import type { Caller } from '#snapshot';
import { Calls } from './calls.js';
import { Models } from './models.js';
import { answerNow, gaveUp, withNote, wordsFor } from './prompt.js';
import type { Answer, RunState } from './run-state.js';
import { Speaker } from './speaker.js';
import type { Toolbox } from './toolbox.js';
import type { TranscriptWriter } from './transcript.js';
import { addUsage } from './usage.js';

export interface Loop {
  readonly request: ChatRequest;
  readonly opening: readonly ChatMessage[];
  readonly parameters: JsonObject;
  readonly toolbox: Toolbox;
  /** For the first turn only, or the model could never answer. */
  readonly forced: ModelRequest['toolChoice'];
  readonly transcript: TranscriptWriter;
  readonly slots: Slots;
  /** The caller as it stands now, or why the run is over. */
  readonly standing: () => Result<Caller>;
}

/** Asks the model, makes its calls, and feeds the results back, until it answers. */
export async function runLoop(run: RunState, loop: Loop): Promise<Result<Answer>> {
  const { request, parameters, toolbox, transcript, standing } = loop;
  const history: HistoryItem[] = loop.opening.map((message) => ({ message }));
  const models = new Models(run, loop.slots);
  const calls = new Calls(run, toolbox, transcript, standing);
  const speaker = new Speaker(run, parameters);
  const usage = { prompt_tokens: 0, completion_tokens: 0, total_tokens: 0 };

  for (let number = 1; ; number++) {
    const caller = standing();
    if (!caller.ok) return caller;
    const spent = number > run.agent.maxTurns || calls.repeats.stuck;
    const last = spent || request.tool_choice === 'none';
    const toolChoice = number === 1 ? loop.forced : undefined;
    const tools = last ? [] : toolbox.offer(caller.value, toolChoice);

    const turn = transcript.startTurn(tools.map(({ name }) => name));
    const startedAt = performance.now();
    const shown = withNote(history, spent ? answerNow : wordsFor(toolChoice));
    const ask = { history: shown, tools, toolChoice, parameters, stream: request.stream === true };
    const reply = await models.ask(ask, turn, speaker.startTurn(last || tools.length === 0));
    turn.modelMs = Math.round(performance.now() - startedAt);
    if (!reply.ok) return reply;
    turn.tokens = addUsage(usage, reply.value.usage);
    transcript.add([{ role: 'assistant', content: reply.value.text || reply.value.refusal || null }]);

    if (last || reply.value.calls.length === 0) {
      const { refusal, reasoning, logprobs, cut = 'stop' } = reply.value;
      const text = reply.value.text || (reply.value.calls.length > 0 ? gaveUp(request.messages) : '');
      if (reply.value.calls.length > 0) await calls.note(reply.value.calls);
      speaker.finish({ text, refusal });
      return ok({ text, refusal, reasoning, logprobs, finishReason: cut, usage });
    }
    const results = await calls.make(reply.value.calls, turn);
    turn.toolsMs = Math.round(performance.now() - startedAt) - turn.modelMs;
    transcript.add(results);
    history.push(reply.value.item, ...results.map((message) => ({ message })));
  }
}
