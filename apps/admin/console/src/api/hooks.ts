import {
  keepPreviousData,
  QueryClient,
  useInfiniteQuery,
  useMutation,
  useQuery,
  type UseInfiniteQueryResult,
  type UseMutationResult,
  type UseQueryResult,
} from '@tanstack/react-query';
import type { Page } from '#contracts';
import { send, sendForAll, withQuery, type Request } from './client.js';

// Reading payloads is recorded, so nothing is fetched again unasked. And the server may be on this machine, with no network.
export const queries = new QueryClient({
  defaultOptions: {
    queries: {
      retry: false,
      refetchOnWindowFocus: false,
      networkMode: 'always',
      structuralSharing: false,
      gcTime: 60_000,
    },
    mutations: { networkMode: 'always' },
  },
});

/** Without a path, it asks nothing. */
export function useGet<T>(
  path: string | false | undefined,
  everyMs?: number | ((known: T | undefined) => number | false),
): UseQueryResult<T> {
  return useQuery({
    queryKey: [path],
    queryFn: ({ signal }) => send<T>({ path: String(path), signal }),
    enabled: Boolean(path),
    refetchInterval: ({ state }) => (typeof everyMs === 'function' ? everyMs(state.data) : everyMs),
  });
}

export function useAll<T>(path: string | false, everyMs = 0): UseQueryResult<T[]> {
  return useQuery({
    queryKey: [path, 'all'],
    queryFn: ({ signal }) => sendForAll<T>(String(path), signal),
    enabled: Boolean(path),
    // A long list is read less often.
    refetchInterval: ({ state }) => everyMs * Math.ceil((state.data?.length || 1) / 1000),
  });
}

export type Pages<T> = UseInfiniteQueryResult<T[]>;

/** How often a page reads again what colleagues may change. */
export const refreshMs = 5000;

interface PagesOptions<T> {
  /** The last list stays on the screen while the next one loads. */
  readonly keep?: boolean;
  /** Whether the list is read again from time to time. */
  readonly refreshes?: boolean | ((items: T[]) => boolean);
}

export function usePages<T>(path: string, { keep, refreshes }: PagesOptions<T> = {}): Pages<T> {
  return useInfiniteQuery({
    queryKey: [path, 'pages'],
    queryFn: ({ pageParam: cursor, signal }) =>
      send<Page<T>>({ path: withQuery(path, { limit: 50, cursor }), signal }),
    initialPageParam: '',
    getNextPageParam: (page) => page.nextCursor,
    select: ({ pages }) => pages.flatMap((page) => page.items),
    refetchInterval({ state: { data: { pages = [] } = {} } }) {
      const items = pages.flatMap((page) => page.items);
      return (typeof refreshes === 'function' ? refreshes(items) : refreshes)
        ? refreshMs * Math.max(1, pages.length)
        : false;
    },
    placeholderData: keep ? keepPreviousData : undefined,
  });
}

export type Sender<T> = UseMutationResult<T, Error, Request>;

/** For a request that changes nothing that the page shows. */
export const useAsk = <T>(): Sender<T> => useMutation({ mutationFn: send<T> });

/** Afterwards, whatever is on the screen is read again. */
export const useChange = <T>(): Sender<T> =>
  useMutation({ mutationFn: send<T>, onSettled: () => void queries.invalidateQueries() });
