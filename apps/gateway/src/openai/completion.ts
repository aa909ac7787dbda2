import type { FastifyReply } from 'fastify';
import type { Answer, Progress } from '#agent';
import type { Delta } from '#connectors';
import type { ChatRequest, RunCall } from '#contracts';
import { asOpenAiError, sendFailure } from '#edge';
import { limits, timeOfId, writeJson, type Failure } from '#kernel';

/** Writes a run to its client as one Chat Completion, whole or streamed. */
export class Completion implements Progress {
  private readonly invocations = new Map<string, RunCall>();
  private timer?: NodeJS.Timeout;
  private streaming = false;

  constructor(
    private readonly reply: FastifyReply,
    private readonly request: ChatRequest,
    private readonly runId: string,
  ) {
    void reply.header('x-toolgate-run-id', runId);
    if (request.stream) this.timer = setTimeout(() => this.open(), limits.streamStartMsMax);
  }

  said({ delta, logprobs }: Delta): void {
    if (this.open()) this.chunk({ delta, logprobs });
  }

  calling(): void {
    // OpenAI's SDKs repeat a failed request by themselves, which would run its tools again.
    if (!this.streaming) void this.reply.header('x-should-retry', 'false');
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
      this.event({ ...this.head('chat.completion.chunk'), choices: [], usage });
    this.close('data: [DONE]\n\n');
  }

  fail(error: Failure): void {
    clearTimeout(this.timer);
    const invocations = [...this.invocations.values()];
    // The caller needs to know what ran before it asks again.
    const told = invocations.length > 0 ? { ...error, details: { invocations } } : error;
    if (!this.streaming) return sendFailure(this.reply, told);
    this.event({ error: asOpenAiError(told) });
    return this.close('');
  }

  /** False where the client asked for no stream. */
  private open(): boolean {
    if (!this.request.stream || this.streaming) return this.streaming;
    this.streaming = true;
    clearTimeout(this.timer);
    this.reply.hijack().raw.writeHead(200, {
      'content-type': 'text/event-stream; charset=utf-8',
      'cache-control': 'no-cache, no-transform',
      // nginx would hold the events back.
      'x-accel-buffering': 'no',
      'x-should-retry': 'false',
      'x-toolgate-run-id': this.runId,
    });
    this.timer = setInterval(() => this.reply.raw.write(': keep-alive\n\n'), limits.streamKeepAliveMs);
    this.chunk({ delta: { role: 'assistant', content: '' } });
    return true;
  }

  private head(object: string): object {
    const created = Math.floor(timeOfId(this.runId).getTime() / 1000);
    return { id: `chatcmpl-${this.runId}`, object, created, model: this.request.model };
  }

  private chunk(choice: object, more?: object): void {
    this.event({
      ...this.head('chat.completion.chunk'),
      choices: [{ index: 0, finish_reason: null, ...choice }],
      ...more,
    });
  }

  private event(data: object): void {
    this.reply.raw.write(`data: ${writeJson(data)}\n\n`);
  }

  private close(last: string): void {
    clearInterval(this.timer);
    this.reply.raw.end(last);
  }
}
