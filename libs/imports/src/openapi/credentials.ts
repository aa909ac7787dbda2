import { reservedHeader, type UpstreamView } from '#contracts';
import {
  foldCase,
  mapMembers,
  member,
  objectIn,
  objectsIn,
  shorten,
  textIn,
  type JsonObject,
  type Problem,
  type Sentence,
} from '#kernel';
import { say } from '../sentences.js';
import type { OpenApiDocument } from './document.js';

const ownHeaders =
  /^(accept|accept-encoding|content-type|authorization|proxy-authorization|cookie|idempotency-key|x-toolgate-.*)$/i;

/** Where a value goes in a request. */
interface Slot {
  readonly place: string;
  readonly name: string;
}

const slotOf = ({ in: place, name }: JsonObject): Slot => ({ place: textIn(place), name: textIn(name) });

function schemesOf(document: OpenApiDocument): JsonObject {
  const { securityDefinitions, components } = document.root;
  const written = securityDefinitions ?? document.resolveIfPossible(components).securitySchemes;
  return mapMembers(document.resolveIfPossible(written), (scheme) => document.resolveIfPossible(scheme));
}

function isHeld(upstream: UpstreamView, { place, name }: Slot): boolean {
  const headers = [...upstream.headerNames, ...(upstream.oauth ? ['Authorization'] : [])];
  const names =
    place === 'query' ? (upstream.queryNames ?? []) : place === 'header' || place === 'cookie' ? headers : [];
  return names.map(foldCase).includes(foldCase(place === 'cookie' ? 'Cookie' : name));
}

const adviceOn = ({ place, name }: Slot): Sentence =>
  say('openapi_credential_missing', {
    name: shorten(name, 100),
    field: place === 'query' ? 'query' : 'headers',
  });

/** Credentials come from the upstream, and some headers from the gateway. A model never writes either. */
export function isCredential(
  document: OpenApiDocument,
  upstream: UpstreamView,
  parameter: JsonObject,
  warn: (note: Sentence) => void,
): boolean {
  const slot = slotOf(parameter);
  const { place, name } = slot;
  if (place === 'header' && (ownHeaders.test(name) || reservedHeader.test(name))) return true;
  if (place !== 'cookie' && isHeld(upstream, slot)) return true;
  const isKey = Object.values(schemesOf(document))
    .map(objectIn)
    .some(
      (key) => key.type === 'apiKey' && key.in === place && foldCase(textIn(key.name)) === foldCase(name),
    );
  if (isKey && !isHeld(upstream, slot)) warn(adviceOn(slot));
  return isKey;
}

/** Names the keys that operations need, where the upstream meets none of the ways to sign in that they list. */
export function warnOfCredentials(
  document: OpenApiDocument,
  upstream: UpstreamView,
  operations: readonly (JsonObject | undefined)[],
): Problem[] {
  const schemes = schemesOf(document);
  const slotsOf = (requirement: JsonObject): Slot[] =>
    Object.keys(requirement).flatMap((name) => {
      const scheme = objectIn(member(schemes, name));
      if (scheme.type === 'apiKey') return slotOf(scheme);
      return /^(http|basic|oauth2|openIdConnect)$/.test(textIn(scheme.type))
        ? { place: 'header', name: 'Authorization' }
        : [];
    });
  const advice = new Map<string, Sentence>();
  for (const security of new Set(operations.map((own) => own?.security ?? document.root.security))) {
    const ways = objectsIn(security).map((one) => slotsOf(one).filter((slot) => !isHeld(upstream, slot)));
    if (ways.some((missing) => missing.length === 0)) continue;
    // A query ends up in logs, so a header is advised where there is the choice.
    const missing = ways.find((slots) => slots.every(({ place }) => place === 'header')) ?? ways[0] ?? [];
    for (const sentence of missing.map(adviceOn)) advice.set(sentence.message, sentence);
  }
  return [...advice.values()].map((sentence) => ({ path: 'security', ...sentence }));
}
