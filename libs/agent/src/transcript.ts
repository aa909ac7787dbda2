import { Masker } from '#arguments';
import { maskTranscript, type RunEnd } from '#audit';
import { cutToFit, wholeOf } from '#calls';
import type { ModelCall } from '#connectors';
import type { ChatMessage, TurnRecord } from '#contracts';
import {
  isObject,
  jsonBytes,
  limits,
  paced,
  shorten,
  type Failure,
  type Json,
  type JsonObject,
} from '#kernel';

/** Keeps what a run's record shows. It is masked at the end, once every secret that the run met is known. */
export class TranscriptWriter {
  readonly masker = new Masker();
  readonly turns: TurnRecord[] = [];
  private readonly added: JsonObject[][] = [];

  constructor(
    private readonly opening: readonly ChatMessage[],
    private readonly parameters: JsonObject,
  ) {}

  startTurn(offered: string[]): TurnRecord {
    const turn = {
      upstream: null,
      model: null,
      offered,
      calls: [],
      faults: [],
      tokens: { input: 0, output: 0 },
      modelMs: 0,
      toolsMs: 0,
    };
    this.turns.push(turn);
    this.added.push([]);
    return turn;
  }

  add(messages: readonly ChatMessage[]): void {
    this.added.at(-1)?.push(...messages.map((message) => this.storable(message)));
  }

  /** Adds its calls to the assistant's message. Arguments that cannot be parsed cannot be masked, and are left out. */
  asked(calls: readonly { call: ModelCall; maskedArguments?: Json }[]): void {
    const [message = {}] = this.added.at(-1) ?? [];
    message.tool_calls = calls.map(({ call, maskedArguments = null }) => ({
      id: shorten(call.id, limits.storedNameCharsMax),
      function: {
        name: this.nameOf(call),
        arguments: cutToFit(maskedArguments, limits.storedMessageBytesMax),
      },
    }));
  }

  nameOf({ name }: ModelCall): string {
    return shorten(name, limits.storedNameCharsMax);
  }

  async end(status: RunEnd['status'], error?: Failure): Promise<RunEnd> {
    // Earlier messages were input to earlier runs. They may hold secrets that only those runs' calls could tell.
    const lastAsked = this.opening.findLastIndex(({ role }) => role !== 'assistant');
    const start = Math.max(
      1,
      this.opening.findLastIndex(({ role }, index) => role === 'assistant' && index < lastAsked) + 1,
    );
    // From the newest back, so that what does not fit is the oldest.
    const recent = await this.fit(this.opening.slice(start).reverse(), (message) => this.storable(message));
    const turns: JsonObject[][] = [];
    const share = limits.storedTranscriptBytesMax / Math.max(1, this.added.length);
    for (const added of this.added) turns.push(await this.fit(added, (message) => message, share));
    const messages = [
      ...this.opening.slice(0, 1).map((system) => this.storable(system)),
      ...(start > 1 ? [{ omitted: start - 1 }] : []),
      ...recent.reverse(),
    ];

    const parameters = cutToFit(this.parameters, limits.storedMessageBytesMax) as JsonObject;
    const transcript = await maskTranscript({ messages, parameters, turns, error }, this.masker);
    return { status, turns: this.turns, transcript };
  }

  private async fit<T>(
    messages: readonly T[],
    store: (message: T) => JsonObject,
    room: number = limits.storedTranscriptBytesMax,
  ): Promise<JsonObject[]> {
    const kept: JsonObject[] = [];
    let left = room;
    for await (const message of paced(messages)) {
      if (left < 0) return [...kept, { omitted: messages.length - kept.length }];
      const stored = store(message);
      kept.push(stored);
      left -= jsonBytes(stored);
    }
    return kept;
  }

  private storable({ tool_calls: _calls, content = null, ...rest }: ChatMessage): JsonObject {
    const plain = { ...rest, content: Array.isArray(content) ? content.map(withoutMedia) : content };
    const stored = cutToFit(plain, limits.storedMessageBytesMax) as JsonObject;
    return stored === plain ? stored : { ...stored, storedCut: wholeOf(this.masker.maskReply(plain)) };
  }
}

const withoutMedia = (part: Json): Json =>
  isObject(part) && part.type !== 'text' ? { type: part.type ?? null, omittedBytes: jsonBytes(part) } : part;
