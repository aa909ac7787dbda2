import type { Dispatcher } from 'undici';
import { err, limits, ok, type Result, type Signal } from '#kernel';
import type { Holding } from '#platform';
import { say } from '../sentences.js';
import { describeBreakage } from './breakage.js';

export interface RawReply {
  readonly status: number;
  readonly headers: Readonly<Record<string, string | string[] | undefined>>;
  readonly bytes: Buffer;
  /** Reading stopped at `replyBytesMax`. */
  readonly partial: boolean;
}

export interface Breakage {
  readonly sent: boolean;
  readonly lasting: boolean;
  readonly cause: string;
}

export interface Reading {
  readonly signal: Signal;
  /** Counts the reply as it arrives. */
  readonly holding?: Holding;
  /** For a stream that stays open. Its reader must bound it, and gives a promise to pause it. */
  readonly pace?: () => Promise<unknown> | undefined;
}

/** One request, with no redirect and no retry. Uses the low-level API, which alone tells whether it left. */
export function sendRequest(
  dispatcher: Dispatcher,
  options: Dispatcher.DispatchOptions,
  { signal, holding, pace }: Reading,
  /** May give a function that takes the body as it arrives, which is then not kept. */
  onHeaders?: (headers: RawReply['headers'], status: number) => ((chunk: Buffer) => void) | undefined,
): Promise<Result<RawReply, Breakage>> {
  return new Promise((resolve) => {
    let request: Dispatcher.DispatchController | undefined;
    let head: Pick<RawReply, 'status' | 'headers'> = { status: 0, headers: {} };
    const chunks: Buffer[] = [];
    let take = (chunk: Buffer): void => void chunks.push(chunk);
    let size = 0;

    const settle = (result: Result<RawReply, Breakage>): void => {
      signal.removeEventListener('abort', onAbort);
      resolve(result);
    };
    const broken = (cause: string, lasting = false): void =>
      settle(err({ sent: request !== undefined, lasting, cause }));
    const whole = (partial: boolean): void =>
      settle(
        ok({
          status: head.status,
          headers: head.headers,
          bytes: Buffer.concat(chunks.splice(0)).subarray(0, limits.replyBytesMax),
          partial,
        }),
      );
    function onAbort(): void {
      broken(say('request_stopped').message);
      request?.abort(new Error('stopped'));
    }

    if (signal.aborted) return onAbort();
    signal.addEventListener('abort', onAbort);
    dispatcher.dispatch(options, {
      onRequestStart(controller) {
        // The connection can come up after the caller was told that nothing was sent.
        if (signal.aborted) controller.abort(new Error('stopped'));
        else request = controller;
      },
      onResponseStart(_controller, status, headers) {
        head = { status, headers };
        take = onHeaders?.(headers, status) ?? take;
      },
      onResponseData(controller, chunk) {
        take(chunk);
        if (!pace || chunks.length > 0) size += chunk.length;
        if (size > limits.replyBytesMax) {
          whole(true);
          return controller.abort(new Error('too long'));
        }
        const isShort = Number(head.headers['content-length']) <= limits.replyBytesMax / 2;
        const room = pace ? pace() : holding?.addOrWait(chunk.length, signal, isShort ? 'short' : 'long');
        if (!room) return;
        controller.pause();
        void room.then(() => signal.aborted || controller.resume());
      },
      onResponseEnd: () => whole(false),
      onResponseError(_controller, error) {
        const { cause, lasting } = describeBreakage(error);
        broken(cause, lasting);
      },
    });
  });
}
