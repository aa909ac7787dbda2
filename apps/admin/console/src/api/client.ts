import type { Page, SignInState } from '#contracts';
import {
  objectsIn,
  type Json,
  problemsOf,
  readStored,
  writeJson,
  type ErrorCode,
  type Failure,
  type Problem,
} from '#kernel';
import { t } from '../i18n/index.js';
import { Store } from '../store.js';

interface SignedIn extends SignInState {
  /** The session ran out while its page was open. */
  readonly ended?: boolean;
  /** Another tab has since signed in as this other person. */
  readonly replacedBy?: string;
}

export const signIn = new Store<SignedIn | undefined>(undefined);

/** Tabs share one cookie, so a sign-in in another replaces this one's session. */
export async function readSignIn(): Promise<SignInState> {
  const state = await send<SignInState>({ path: '/auth/state' });
  const [known, mine, current] = [signIn.value, signIn.value?.session, state.session];
  if (known && mine && current && writeJson(current) !== writeJson(mine))
    signIn.set(current.principal === mine.principal ? state : { ...known, replacedBy: current.principal });
  return state;
}

export class ApiError extends Error {
  constructor(readonly failure: Failure) {
    super(failure.message);
  }
}

export const problemsIn = (error: Error | null): Problem[] =>
  error instanceof ApiError ? problemsOf(error.failure) : [];

export const codeIn = (error: unknown): ErrorCode | undefined =>
  error instanceof ApiError ? error.failure.code : undefined;

/** The request may have been carried out all the same. */
export class NoAnswer extends ApiError {}

/** By answer, and by each item of a page: the revision at which it was read. */
const revisions = new WeakMap<object, string | null>();

export const revisionOf = (read: object): number => Number(revisions.get(read) ?? 0);

/** Has the server refuse the request if what it names is no longer as `seen` shows it. */
export const asSeen = (path: string, seen: object): string =>
  withQuery(path, { ifUnchangedSince: String(revisionOf(seen)) });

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
export async function send<T>(request: Request): Promise<T> {
  const { path, body, method = body ? 'POST' : 'GET', key, signal } = request;
  const token = signIn.value?.session?.csrfToken ?? '';
  const headers = new Headers({ 'x-csrf-token': token });
  if (key) headers.set('authorization', asHeader(`Bearer ${key}`));
  if (body) headers.set('content-type', 'application/json');
  const [response, answer] = await fetch(path, {
    method,
    headers,
    signal,
    body: body ? writeJson(body) : undefined,
  })
    .then(async (got) => [got, readStored<T & { error?: Failure; items?: Json }>(await got.text())] as const)
    .catch(() => [undefined, undefined] as const);
  if (answer && response?.status === 200) {
    for (const read of [answer, ...objectsIn(answer.items)])
      revisions.set(read, response.headers.get('toolgate-revision'));
    return answer;
  }
  // A proxy's own error page is no answer either.
  if (!response || !answer?.error?.code)
    throw new NoAnswer({
      code: 'unavailable',
      message: t('Toolgate did not answer. Check that it is running, and try again.'),
    });
  if (response.status === 401 && !key && signIn.value?.session) signIn.set({ ...signIn.value, ended: true });
  if (response.status === 403 && !key && token) {
    await readSignIn();
    if (signIn.value?.session?.csrfToken !== token) return send(request);
    if (signIn.value.replacedBy)
      throw new ApiError({
        code: 'forbidden',
        message: t('Nothing was done: another tab has signed in as someone else.'),
      });
  }
  throw new ApiError(answer.error);
}

/** For a request that must not run twice. `crypto.randomUUID` is missing on plain HTTP. */
export const newOnce = (): string =>
  [...crypto.getRandomValues(new Uint8Array(16))].map((byte) => byte.toString(16).padStart(2, '0')).join('');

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
