import { useEffect, useState } from 'react';
import type { InvocationRecord, Tail } from '#contracts';
import type { ErrorCode } from '#kernel';
import { codeIn, send, signIn, withQuery } from '../api/client.js';
import { useStore } from '../store.js';

const rowsMax = 200;

export interface Live {
  readonly data: InvocationRecord[] | undefined;
  readonly error: Error | null;
  readonly isReconnecting?: boolean;
  refetch(): void;
}

/** These pass by themselves, as a restart does. A conflict is a cursor from before a restore. */
const transient = new Set<ErrorCode | undefined>([
  'unavailable',
  'overloaded',
  'audit_unavailable',
  'too_slow',
  'internal_error',
  'conflict',
]);

/** The newest calls that match, kept up to date. Without a path it rests. */
export function useTail(path: string | false): Live {
  const [state, setState] = useState<Omit<Live, 'refetch'>>({ data: undefined, error: null });
  const [attempt, setAttempt] = useState(0);
  const session = useStore(signIn)?.session?.csrfToken;
  useEffect(() => {
    if (!path) return undefined;
    const stopping = new AbortController();
    const { signal } = stopping;
    const follow = async (): Promise<void> => {
      let [rows, cursor]: [InvocationRecord[], string] = [[], ''];
      for (; !signal.aborted; await new Promise((resolve) => setTimeout(resolve, 1000))) {
        const page = await send<Tail>({
          path: withQuery(path, { cursor, limit: rows.length > 0 || cursor ? rowsMax : 50 }),
          signal,
        }).catch((error: Error) => (transient.has(codeIn(error)) ? undefined : Promise.reject(error)));
        if (page?.items.length)
          rows = [...new Map([...rows, ...page.items].map((call) => [call.id, call])).values()]
            .sort((a, b) => (a.id < b.id ? 1 : -1))
            .slice(0, rowsMax);
        // After a gap, or where more arrives than a person could read, start again from the newest.
        cursor = !page || page.more ? '' : page.nextCursor;
        if (!signal.aborted)
          setState({ data: page || rows.length > 0 ? rows : undefined, error: null, isReconnecting: !page });
      }
    };
    follow().catch((error: Error) => signal.aborted || setState(({ data }) => ({ data, error })));
    return () => {
      stopping.abort();
      setState({ data: undefined, error: null });
    };
  }, [path, attempt, session]);
  return { ...state, refetch: () => setAttempt(attempt + 1) };
}
