import { adminAbility } from '#access';
import type { Searcher } from '#audit';
import type { Caller } from '#snapshot';

/** How much of the audit the caller's roles show. */
export function searcherOf({ name, keyId, roles }: Caller): Searcher {
  const can = adminAbility(roles);
  return {
    name,
    keyId,
    calls: can(['read', 'Invocation']) ? 'all' : 'waiting',
    payloads: can(['read', 'Payload']) ? 'all' : can(['decide', 'WaitingCall']) ? 'waiting' : 'none',
  };
}
