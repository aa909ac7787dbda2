import { claimsReadBy, isSsoName, principalOf, subjectOf } from '#access';
import { maskArgumentsAgain, type ArgumentsPayload } from '#audit';
import type { SsoMappingEntry } from '#contracts';
import { canonicalJson, isObject, readStored, type JsonObject } from '#kernel';
import type { Caller, Snapshot } from '#snapshot';
import { mattersFor, type Arguments, type Recorded } from './replay.js';

export interface Payload {
  readonly args: Arguments;
  readonly claims?: JsonObject;
}

/** What depends on an argument's value could be used to find it out, so that is for auditors. */
export function payloadIn(body: string | undefined, seesPayloads: boolean): Payload {
  const stored = body === undefined ? undefined : readStored<Partial<ArgumentsPayload>>(body);
  if (!stored || !seesPayloads)
    return { args: seesPayloads ? 'erased' : 'needs_auditor', claims: stored?.claims };
  const { arguments: args, claims } = maskArgumentsAgain(stored);
  return { args: args === undefined ? 'unparsed' : isObject(args) ? args : 'masked', claims };
}

/** Who made a call, under this configuration. `sso` where a mapping that matters reads a claim that was not kept. */
export function callerIn(
  snapshot: Snapshot,
  { principal, tool }: Recorded,
  claims?: JsonObject,
): Caller | 'sso' | undefined {
  if (!isSsoName(principal)) return snapshot.principals.get(principal);
  const isKept = (name: string): boolean => Object.hasOwn(claims ?? {}, name);
  const mappings = [...snapshot.ssoMappings.values()];
  const known = mappings.filter((mapping) => claimsReadBy(mapping).every(isKept));
  return mappings.some((mapping) => !known.includes(mapping) && mattersFor(snapshot, mapping, tool))
    ? 'sso'
    : principalOf({ subject: subjectOf(principal), claims: claims ?? {} }, known);
}

/** Trying one `match` after another would reveal people's claims, as trying limits would their arguments. */
export function testsNewClaims(current: Snapshot, proposed: Snapshot): boolean {
  const matchOf = ({ match }: SsoMappingEntry): string => canonicalJson(match);
  const known = new Set([...current.ssoMappings.values()].map(matchOf));
  return [...proposed.ssoMappings.values()].some((mapping) => !known.has(matchOf(mapping)));
}
