import type { Page, SignInState } from '#contracts';
import { problemsOf, readStored, writeJson, type Failure, type Problem } from '#kernel';
import { t } from '../i18n/index.js';
import { Store } from '../store.js';

/** `ended`: the session ran out while its page was open. */
export const signIn = new Store<(SignInState & { ended?: boolean }) | undefined>(undefined);

export class ApiError extends Error {
  constructor(readonly failure: Failure) {
    super(failure.message);
  }
}

export const problemsIn = (error: Error | null): Problem[] =>
  error instanceof ApiError ? problemsOf(error.failure) : [];

export interface Request {
  readonly method?: 'GET' | 'POST' | 'DELETE';
  readonly path: string;
  readonly body?: unknown;
  readonly key?: string;
  readonly signal?: AbortSignal;
}

// A header holds bytes, and a key may be any text.
const asHeader = (text: string): string => String.fromCharCode(...new TextEncoder().encode(text));

/** With the server's own JSON reader and writer, since the browser's would round a long order number. */
export async function send<T>({
  path,
  body,
  method = body ? 'POST' : 'GET',
  key,
  signal,
}: Request): Promise<T> {
  const headers = new Headers({ 'x-csrf-token': signIn.value?.session?.csrfToken ?? '' });
  if (key) headers.set('authorization', asHeader(`Bearer ${key}`));
  if (body) headers.set('content-type', 'application/json');
  const [status, answer] = await fetch(path, {
    method,
    headers,
    signal,
    body: body ? writeJson(body) : undefined,
  })
    .then(
      async (response) =>
        [response.status, readStored<T & { error: Failure }>(await response.text())] as const,
    )
    .catch(() => {
      throw new ApiError({
        code: 'unavailable',
        message: t('Toolgate did not answer. Check that it is running, and try again.'),
      });
    });
  if (status === 200) return answer;
  if (status === 401 && !key && signIn.value?.session) signIn.set({ ...signIn.value, ended: true });
  throw new ApiError(answer.error);
}

type Query = Record<string, string | number | boolean | null | undefined>;

/** Leaves out whatever is empty. */
export function withQuery(path: string, query: Query | URLSearchParams): string {
  const fields = query instanceof URLSearchParams ? [...query] : Object.entries(query);
  const text = new URLSearchParams(
    fields.filter(([, value]) => value).map(([name, value]) => [name, String(value)]),
  ).toString();
  return text ? `${path}${path.includes('?') ? '&' : '?'}${text}` : path;
}

export async function sendForAll<T>(path: string, signal?: AbortSignal): Promise<T[]> {
  const items: T[] = [];
  for (let cursor: string | null = ''; cursor !== null;) {
    const page: Page<T> = await send({ path: withQuery(path, { limit: 1000, cursor }), signal });
    items.push(...page.items);
    cursor = page.nextCursor;
  }
  return items;
}

export const toolPath = (name: string): string => `/tools/${encodeURIComponent(name)}`;
