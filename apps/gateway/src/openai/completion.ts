import type { FastifyReply } from 'fastify';
import type { Answer, Progress } from '#agent';
import type { Delta } from '#connectors';
import type { ChatRequest, RunCall } from '#contracts';
import { asOpenAiError, sendFailure } from '#edge';
import { timeOfId, type Failure } from '#kernel';
import { EventStream } from '../event-stream.js';

/** Writes a run to its client as one Chat Completion, whole or streamed. */
export class Completion implements Progress {
  private readonly invocations = new Map<string, RunCall>();
  private readonly events: EventStream;

  constructor(
    private readonly reply: FastifyReply,
    private readonly request: ChatRequest,
    private readonly runId: string,
  ) {
    void reply.header('x-toolgate-run-id', runId);
    this.events = new EventStream(reply);
    if (request.stream) this.events.whenQuiet(() => this.open());
  }

  said({ delta, logprobs }: Delta): void {
    if (this.open()) this.chunk({ delta, logprobs });
  }

  calling(): void {
    // OpenAI's SDKs repeat a failed request by themselves, which would run its tools again.
    if (!this.events.started) void this.reply.header('x-should-retry', 'false');
    this.open();
  }

  called(call: RunCall): void {
    this.invocations.set(call.id, call);
    if (this.open()) this.chunk({ delta: {} }, { toolgate: { runId: this.runId, invocation: call } });
  }

  succeed({ text, refusal, reasoning, logprobs = null, finishReason, usage }: Answer): void {
    const toolgate = { runId: this.runId, invocations: [...this.invocations.values()] };
    if (!this.open()) {
      const message = {
        role: 'assistant',
        content: refusal && !text ? null : text,
        refusal: refusal ?? null,
        reasoning_content: reasoning,
      };
      const choices = [{ index: 0, message, logprobs, finish_reason: finishReason }];
      void this.reply.send({ ...this.head('chat.completion'), choices, usage, toolgate });
      return;
    }
    this.chunk({ delta: {}, finish_reason: finishReason }, { toolgate });
    if (this.request.stream_options?.include_usage)
      this.events.send({ ...this.head('chat.completion.chunk'), choices: [], usage });
    this.events.send('[DONE]');
    this.events.end();
  }

  fail(error: Failure): void {
    const invocations = [...this.invocations.values()];
    // The caller needs to know what ran before it asks again.
    const told = invocations.length > 0 ? { ...error, details: { invocations } } : error;
    if (error.code === 'conflict') void this.reply.header('x-should-retry', 'false');
    if (this.events.started) this.events.send({ error: asOpenAiError(told) });
    else sendFailure(this.reply, told);
    this.events.end();
  }

  /** False where the client asked for no stream. */
  private open(): boolean {
    if (!this.request.stream || this.events.started) return this.events.started;
    void this.reply.header('x-should-retry', 'false');
    this.chunk({ delta: { role: 'assistant', content: '' } });
    return true;
  }

  private head(object: string): object {
    const created = Math.floor(timeOfId(this.runId).getTime() / 1000);
    return { id: `chatcmpl-${this.runId}`, object, created, model: this.request.model };
  }

  private chunk(choice: object, more?: object): void {
    this.events.send({
      ...this.head('chat.completion.chunk'),
      choices: [{ index: 0, finish_reason: null, ...choice }],
      ...more,
    });
  }
}
