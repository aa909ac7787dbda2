import { createParser, type EventSourceParser } from 'eventsource-parser';
import { limits } from '#kernel';
import type { RawReply } from '../outbound/send-request.js';

export const isEventStream = (headers: RawReply['headers']): boolean =>
  /^\s*text\/event-stream/i.test(String(headers['content-type']));

/** Reads server-sent events, and keeps what is needed to resume their stream. */
export class EventReader {
  /** The pause that the server wants before its stream is opened again. */
  pauseMs = 1000;
  /** About the size of the event that is still arriving. */
  unfinishedBytes = 0;
  private lastId = '';
  private parser?: EventSourceParser;

  constructor(private readonly onEvent: (data: string, name?: string) => void) {}

  /** Undefined where the server gave no id that a header can carry. */
  get resumeFrom(): string | undefined {
    return /^[ -~]{1,4096}$/.test(this.lastId) ? this.lastId : undefined;
  }

  /** Starts on a new reply, and gives the function that takes its body. */
  open(): (chunk: Buffer) => void {
    const decoder = new TextDecoder();
    const parser = createParser({
      onRetry: (ms) =>
        (this.pauseMs = Math.min(Math.max(ms, limits.mcpStreamPauseMsMin), limits.mcpStreamPauseMsMax)),
      onEvent: ({ id, event, data }) => {
        this.lastId = id ?? this.lastId;
        this.onEvent(data, event);
      },
    });
    [this.parser, this.unfinishedBytes] = [parser, 0];
    let tail = '';
    return (chunk) => {
      const text = tail + decoder.decode(chunk, { stream: true });
      parser.feed(text.slice(tail.length));
      // An empty line ends an event, or a keep-alive comment.
      const end = Math.max(text.lastIndexOf('\n\n'), text.lastIndexOf('\n\r\n'));
      this.unfinishedBytes = end < 0 ? this.unfinishedBytes + chunk.length : text.length - end;
      tail = text.slice(-2);
    };
  }

  /** Drops the event that is arriving. The rest of its line becomes a comment. */
  skip(): void {
    this.parser?.reset();
    this.parser?.feed(':');
    this.unfinishedBytes = 0;
  }
}
