import { request, type Dispatcher } from 'undici';
import { isObject, limits, messageOf, readJson, writeJson, type Failure } from '#kernel';
import { CliError, exitCodes } from '../exit.js';

export interface RemoteOptions {
  readonly url?: string;
  readonly key?: string;
  readonly json?: boolean;
}

export interface Ask {
  readonly method: 'GET' | 'POST' | 'DELETE';
  readonly path: string;
  readonly body?: unknown;
  readonly headers?: Readonly<Record<string, string | undefined>>;
  /** How long the server may be silent. By default there is no limit. */
  readonly timeoutMs?: number;
}

export type Answer<T> = Partial<T> & { error?: Failure };

type Server = 'gateway' | 'admin';

export const toolPath = (tool: string): string => `/api/tools/${encodeURIComponent(tool)}`;

function localUrl(server: Server): string {
  const { TOOLGATE_HOST, TOOLGATE_PORT, TOOLGATE_ADMIN_PORT } = process.env;
  return urlOf(
    TOOLGATE_HOST || '127.0.0.1',
    server === 'gateway' ? TOOLGATE_PORT || 8080 : TOOLGATE_ADMIN_PORT || 8081,
  );
}

/** An address that a client on this machine can use. */
export function urlOf(host: string, port: number | string): string {
  const reachable = host === '0.0.0.0' || host === '::' ? '127.0.0.1' : host;
  return `http://${reachable.includes(':') ? `[${reachable}]` : reachable}:${port}`;
}

// Header values travel as bytes, and the server reads them as UTF-8.
const asHeader = (text: string): string => Buffer.from(text).toString('latin1');

/** Returns the server's answer, whether it is a success or one of its errors. */
export function ask<T>(server: Server, options: RemoteOptions, asked: Ask): Promise<Answer<T>> {
  return exchange(server, options, asked, (response) => answerIn<T>(response));
}

export async function answerIn<T>(response: Dispatcher.ResponseData): Promise<Answer<T>> {
  const answer = readJson(await response.body.text(), { depthMax: 2 * limits.documentDepthMax });
  if (!answer.ok || !isObject(answer.value)) throw new Error('it did not answer as Toolgate does');
  return answer.value as Answer<T>;
}

/** Sends a request, and lets `read` take the reply as it arrives. */
export async function exchange<T>(
  server: Server,
  options: RemoteOptions,
  { method, path, body, headers = {}, timeoutMs = 0 }: Ask,
  read: (response: Dispatcher.ResponseData) => Promise<T>,
): Promise<T> {
  const key = options.key || (server === 'admin' ? process.env.TOOLGATE_OWNER_KEY : undefined);
  if (!key) throw new CliError('No key. Set TOOLGATE_KEY, or pass --key.', exitCodes.usage);
  const base = (options.url || localUrl(server)).replace(/\/$/, '');
  if (!/^https?:\/\//.test(base))
    throw new CliError('The URL must start with http:// or https://.', exitCodes.usage);

  const all = Object.entries({
    ...headers,
    authorization: `Bearer ${key.trim()}`,
    'content-type': body === undefined ? undefined : 'application/json',
  });
  return request(base + path, {
    method,
    headers: Object.fromEntries(all.map(([name, value]) => [name, value && asHeader(value)])),
    body: body === undefined ? undefined : writeJson(body),
    headersTimeout: timeoutMs,
  })
    .then(read)
    .catch((error: unknown) => {
      throw new CliError(
        `Cannot reach the ${server} at ${base} (${messageOf(error)}). Is it running?`,
        exitCodes.unreachable,
      );
    });
}
