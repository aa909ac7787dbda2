import { useEffect, useState } from 'react';
import type { InvocationRecord, Tail } from '#contracts';
import { send, withQuery } from '../api/client.js';

const rowsMax = 200;

export interface Live {
  readonly data: InvocationRecord[] | undefined;
  readonly error: Error | null;
  refetch(): void;
}

/** The newest calls that match, kept up to date. Without a path it rests. */
export function useTail(path: string | false): Live {
  const [state, setState] = useState<Pick<Live, 'data' | 'error'>>({ data: undefined, error: null });
  const [attempt, setAttempt] = useState(0);
  useEffect(() => {
    if (!path) return undefined;
    const stopping = new AbortController();
    const { signal } = stopping;
    const follow = async (): Promise<void> => {
      let [rows, cursor]: [InvocationRecord[], string] = [[], ''];
      while (!signal.aborted) {
        const { items, nextCursor, more } = await send<Tail>({
          path: withQuery(path, { cursor, limit: cursor ? rowsMax : 50 }),
          signal,
        });
        rows = [...new Map([...rows, ...items].map((call) => [call.id, call])).values()]
          .sort((a, b) => (a.id < b.id ? 1 : -1))
          .slice(0, rowsMax);
        if (items.length > 0 || !cursor) setState({ data: rows, error: null });
        // Where more arrives than a person could read, start again from the newest.
        cursor = more ? '' : nextCursor;
        await new Promise((resolve) => setTimeout(resolve, 1000));
      }
    };
    follow().catch((error: Error) => signal.aborted || setState(({ data }) => ({ data, error })));
    return () => {
      stopping.abort();
      setState({ data: undefined, error: null });
    };
  }, [path, attempt]);
  return { ...state, refetch: () => setAttempt(attempt + 1) };
}
