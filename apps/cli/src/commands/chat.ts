import { createInterface } from 'node:readline';
import { createParser } from 'eventsource-parser';
import type { Dispatcher } from 'undici';
import type { ChatMessage, RunCall } from '#contracts';
import { readStored, shorten, writeJson, type Failure } from '#kernel';
import { print, remark, sayPart } from '../client/print.js';
import { answerIn, ask, exchange, type Answer, type RemoteOptions } from '../client/request.js';
import { CliError, exitCodes } from '../exit.js';

export interface ChatOptions extends RemoteOptions {
  readonly agent?: string;
  readonly endUser?: string;
}

interface Chunk {
  choices?: { delta: { content?: string; refusal?: string } }[];
  toolgate?: { invocation?: RunCall; invocations?: RunCall[]; runId: string };
  error?: Failure;
}

type Reply = Answer<{ text: string; runId: string; invocations: RunCall[] }>;

/** With words, asks once. Without, takes a message from each line of standard input. */
export async function chat(words: readonly string[], options: ChatOptions): Promise<void> {
  const model = options.agent ?? (await onlyAgent(options));
  const messages: ChatMessage[] = [];
  const interactive = words.length === 0 && process.stdin.isTTY;
  const lines =
    words.length > 0
      ? undefined
      : createInterface({ input: process.stdin, output: interactive ? process.stderr : undefined });
  if (interactive) remark(`Talking to ${model}. Ctrl-D ends it.`);
  lines?.on('SIGINT', () => process.exit(130)).prompt();

  for await (const content of lines ?? [words.join(' ')]) {
    if (content.trim() !== '') {
      const body = {
        model,
        stream: true,
        user: options.endUser,
        messages: [...messages, { role: 'user', content }],
      };
      const reply = await exchange(
        'gateway',
        options,
        { method: 'POST', path: '/v1/chat/completions', body },
        (response) =>
          response.statusCode === 200 ? readStream(response, !options.json) : answerIn<Reply>(response),
      );
      print(reply, options);
      if (!reply.error)
        messages.push({ role: 'user', content }, { role: 'assistant', content: reply.text ?? '' });
    }
    if (interactive && !process.stdin.readableEnded) lines?.prompt();
  }
}

async function onlyAgent(options: ChatOptions): Promise<string> {
  const { data = [] } = await ask<{ data: { id: string }[] }>('gateway', options, {
    method: 'GET',
    path: '/v1/models',
  });
  if (data.length > 1)
    throw new CliError(`Choose with --agent: ${data.map(({ id }) => id).join(', ')}.`, exitCodes.usage);
  // With none, the gateway's refusal says why.
  return data[0]?.id ?? 'agent';
}

async function readStream({ body }: Dispatcher.ResponseData, show: boolean): Promise<Reply> {
  const reply: Reply = { text: '' };
  let midLine = false;
  const endLine = (): void => {
    if (midLine) sayPart('\n');
    midLine = false;
  };
  const parser = createParser({
    onEvent({ data }) {
      const {
        choices: [choice] = [],
        toolgate: { invocation, ...run } = {},
        error,
      } = data === '[DONE]' ? {} : readStored<Chunk>(data);
      const text = choice?.delta.content ?? choice?.delta.refusal ?? '';
      Object.assign(reply, run, { text: reply.text + text }, error && { error });
      if (show && invocation) {
        endLine();
        remark(describeCall(invocation));
      } else if (show && text) {
        sayPart(text);
        midLine = !text.endsWith('\n');
      }
    },
  });
  const decoder = new TextDecoder();
  for await (const bytes of body as AsyncIterable<Buffer>)
    parser.feed(decoder.decode(bytes, { stream: true }));
  endLine();
  return reply;
}

function describeCall({ id, tool, arguments: args = {}, status, errorCode, media }: RunCall): string {
  const idIfNeeded = media || status !== 'succeeded' ? ` ${id}` : '';
  return `  → ${tool} ${shorten(writeJson(args), 200)}: ${errorCode ?? status}${media ? ', with media' : ''}${idIfNeeded}`;
}
