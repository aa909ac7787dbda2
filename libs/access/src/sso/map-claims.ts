import { attributeValue, type Attributes, type PrincipalEntry, type SsoMappingEntry } from '#contracts';
import {
  canonicalJson,
  fail,
  isObject,
  limits,
  member,
  ok,
  storable,
  writeJson,
  type Json,
  type JsonObject,
  type Result,
} from '#kernel';
import { say } from '../sentences.js';
import { accountClaimOf } from './known-providers.js';

/** Someone whom the identity provider vouches for. */
export interface SsoUser {
  readonly subject: string;
  readonly claims: JsonObject;
  /** Of an access token: its header says that it is one, as RFC 9068 has it. */
  readonly followsRfc9068?: boolean;
  /** The claims are an ID token's, from a sign-in to the console. */
  readonly signedIn?: boolean;
  /** Of a sign-in: the `sub` of the access token that came with the ID token, where that could be read. */
  readonly accessSubject?: string;
  /** The X-End-User that came with the token. */
  readonly actsFor?: string;
}

/** No principal's name can hold a colon, so a subject is never taken for one. */
const prefix = 'sso:';

export const subjectOf = (principal: string): string => principal.slice(prefix.length);

export const isSsoName = (principal: string): boolean => principal.startsWith(prefix);

export function userOf(
  claims: JsonObject,
  subjectClaim: string = accountClaimOf(claims) ?? 'sub',
): Result<SsoUser> {
  const subject = claimAt(claims, subjectClaim);
  if (
    typeof subject !== 'string' ||
    !subject ||
    subject.length > limits.subjectCharsMax ||
    storable(subject) !== subject
  )
    return fail(
      'unauthenticated',
      say('bad_subject_claim', { claim: subjectClaim, max: limits.subjectCharsMax }),
    );
  // At many providers, anyone can claim any address until it is verified.
  if (subjectClaim === 'email' && isEmailUnverified(claims))
    return fail('unauthenticated', say('email_unverified'));
  return ok({ subject, claims });
}

const isEmailUnverified = ({ email_verified: verified }: JsonObject): boolean =>
  verified === false || verified === 'false';

/** A name may itself hold dots, as a URL does. Otherwise dots step into objects. */
export function claimAt(claims: JsonObject, name: string): Json | undefined {
  return (
    member(claims, name) ??
    name
      .split('.')
      .reduce<Json | undefined>((value, step) => (isObject(value) ? member(value, step) : undefined), claims)
  );
}

export const itemsOf = <T>(value: T | T[]): T[] => (Array.isArray(value) ? value : [value]);

function readClaim(claims: JsonObject, name: string): Json | undefined {
  const value = name === 'email' && isEmailUnverified(claims) ? undefined : claimAt(claims, name);
  // OAuth writes this one list with spaces.
  return /^(scope|scp)$/.test(name) && typeof value === 'string' ? value.split(' ') : value;
}

export function holds(claims: JsonObject, name: string, wanted: Attributes[string]): boolean {
  const held = new Set(itemsOf(readClaim(claims, name) ?? []).map(canonicalJson));
  return itemsOf(wanted).some((value) => held.has(canonicalJson(value)));
}

export const claimsReadBy = ({ match, attributes }: SsoMappingEntry): string[] => [
  ...Object.keys(match),
  ...Object.values(attributes).flatMap((given) => (isObject(given) ? String(given.claim) : [])),
];

/** All that these mappings read of the claims, with null for what is missing. They decide the same from it. */
export function mappedClaims(
  { claims }: SsoUser,
  mappings: Iterable<SsoMappingEntry>,
): JsonObject | undefined {
  const read = Object.fromEntries(
    [...mappings].flatMap(claimsReadBy).map((name) => [name, readClaim(claims, name) ?? null]),
  );
  return writeJson(read).length <= limits.recordedClaimsCharsMax ? read : undefined;
}

/** The roles and attributes of every mapping that matches. Their order never matters. */
export function principalOf(
  { subject, claims }: SsoUser,
  mappings: Iterable<SsoMappingEntry>,
): PrincipalEntry {
  const roles = new Set<string>();
  const attributes = new Map<string, Attributes[string]>();
  for (const mapping of mappings) {
    if (!Object.entries(mapping.match).every(([name, wanted]) => holds(claims, name, wanted))) continue;
    for (const role of mapping.roles) roles.add(role);
    for (const [name, given] of Object.entries(mapping.attributes)) {
      const value = attributeValue.safeParse(
        isObject(given) ? readClaim(claims, String(given.claim)) : given,
      ).data;
      if (value !== undefined) attributes.set(name, merged(attributes.get(name) ?? value, value));
    }
  }
  return {
    name: prefix + subject,
    roles: [...roles].sort(),
    attributes: Object.fromEntries(attributes),
    actsForUsers: true,
  };
}

/** Two values for one attribute make a list, which `in` can use and every other operator fails closed on. */
function merged(a: Attributes[string], b: Attributes[string]): Attributes[string] {
  if (canonicalJson(a) === canonicalJson(b)) return a;
  const items = new Map([...itemsOf(a), ...itemsOf(b)].map((item) => [canonicalJson(item), item]));
  return [...items].sort(([x], [y]) => (x < y ? -1 : 1)).map(([, item]) => item);
}
