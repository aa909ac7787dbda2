import { useEffect, useState } from 'react';
import type { CallStatus, Page, Status } from '#contracts';
import { limits } from '#kernel';
import { useGet } from '../api/hooks.js';

export const isOpen = (status: Status | undefined): boolean =>
  status === 'queued' || status === 'running' || status === 'awaiting_approval';

/** The same calls, each kept up to date until it ends. This reads no payload, so it is not recorded. */
export function useStatuses<T extends Pick<CallStatus, 'id' | 'status'>>(
  calls: readonly T[],
): (T & Partial<CallStatus>)[] {
  const [known, setKnown] = useState<ReadonlyMap<string, CallStatus>>(new Map());
  const current = calls.map((call) => (isOpen(call.status) ? { ...call, ...known.get(call.id) } : call));
  const ids = current.flatMap(({ id, status }) => (isOpen(status) ? id : [])).slice(0, limits.callIdsMax);
  const { data } = useGet<Page<CallStatus>>(ids.length > 0 && `/api/statuses?ids=${ids.join()}`, 1500);
  useEffect(() => {
    if (data) setKnown((old) => new Map([...old, ...data.items.map((call) => [call.id, call] as const)]));
  }, [data]);
  return current;
}
