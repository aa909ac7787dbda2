import type { Dispatcher } from 'undici';
import { codeOf, err, limits, ok, type Result } from '#kernel';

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

const causes: Readonly<Record<string, string>> = {
  ADDRESS_DENIED: "its address is denied by the gateway's outbound policy",
  ECONNREFUSED: 'the connection was refused',
  ENOTFOUND: 'its host name is not known',
  EAI_AGAIN: 'its host name could not be looked up',
  ECONNRESET: 'the connection was reset',
  UND_ERR_SOCKET: 'the connection was closed',
  UND_ERR_CONNECT_TIMEOUT: 'connecting took too long',
};

/** One request, with no redirect and no retry. Uses the low-level API, which alone tells whether it left. */
export function sendRequest(
  dispatcher: Dispatcher,
  options: Dispatcher.DispatchOptions,
  signal: AbortSignal,
): Promise<Result<RawReply, Breakage>> {
  return new Promise((resolve) => {
    let request: Dispatcher.DispatchController | undefined;
    let head: Pick<RawReply, 'status' | 'headers'> = { status: 0, headers: {} };
    const chunks: Buffer[] = [];
    let size = 0;

    const settle = (result: Result<RawReply, Breakage>): void => {
      signal.removeEventListener('abort', onAbort);
      resolve(result);
    };
    const broken = (cause: string, lasting = false): void =>
      settle(err({ sent: request !== undefined, lasting, cause }));
    const whole = (partial: boolean): void =>
      settle(ok({ ...head, bytes: Buffer.concat(chunks, Math.min(size, limits.replyBytesMax)), partial }));
    function onAbort(): void {
      broken('it was stopped');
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
      },
      onResponseData(controller, chunk) {
        chunks.push(chunk);
        size += chunk.length;
        if (size <= limits.replyBytesMax) return;
        whole(true);
        controller.abort(new Error('too long'));
      },
      onResponseEnd: () => whole(false),
      onResponseError(_controller, error) {
        const code = codeOf(error) ?? error.name;
        broken(causes[code] ?? `the connection failed with ${code}`, /DENIED|CERT|INVALID_ARG/.test(code));
      },
    });
  });
}
