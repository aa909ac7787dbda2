import type { Delta, ModelReply } from '#connectors';
import { isObject, type JsonObject } from '#kernel';
import type { RunState } from './run-state.js';

/** Passes the text of all turns on as one message. */
export class Speaker {
  private spokeBefore = false;
  private spokeNow = false;

  constructor(
    private readonly run: RunState,
    private readonly parameters: JsonObject,
  ) {}

  /** Where the answer must be JSON, words on the way to a call would spoil it, so text waits for the turn's end. */
  startTurn(final: boolean): ((delta: Delta) => void) | undefined {
    this.spokeBefore ||= this.spokeNow;
    this.spokeNow = false;
    const format = this.parameters.response_format;
    return !final && isObject(format) && format.type !== 'text' ? undefined : (delta) => this.say(delta);
  }

  /** Says what was held back, or did not come as a stream. */
  finish({ text, refusal }: Pick<ModelReply, 'text' | 'refusal'>): void {
    if (!this.spokeNow && (text || refusal)) this.say({ delta: text ? { content: text } : { refusal } });
  }

  private say({ delta, logprobs }: Delta): void {
    const gap = delta.content && this.spokeBefore && !this.spokeNow;
    this.spokeNow ||= Boolean(delta.content ?? delta.refusal);
    this.run.progress.said({ delta: gap ? { ...delta, content: `\n\n${delta.content}` } : delta, logprobs });
  }
}
