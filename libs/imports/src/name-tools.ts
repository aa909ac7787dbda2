import { createHash } from 'node:crypto';
import { snakeCase } from '#kernel';
import type { Offer } from './offer.js';

const nameCharsMax = 64;
const hashChars = 8;

/** The part of a prefix that every name keeps, even one cut to make room for a hash. */
export const stemOf = (prefix: string): string => prefix.slice(0, nameCharsMax - hashChars - 1);

export interface Existing {
  /** Where each tool of an earlier import of this upstream came from, by its name. */
  readonly sources: ReadonlyMap<string, string>;
  /** The same for its retired tools, which must not come back under another name. */
  readonly retired: ReadonlyMap<string, string>;
  readonly isTaken: (name: string) => boolean;
}

/**
 * A name for each offer, by its source. It does not depend on their order, nor on which of them are imported, and a tool
 * that exists keeps its own.
 */
export function nameTools(
  offers: readonly Offer[],
  prefix: string,
  { sources, retired, isTaken: isInUse }: Existing,
): Map<string, string> {
  // On /mcp it would take the place of the tool that fetches a waiting call's result.
  const isTaken = (name: string): boolean => name === 'get_invocation' || isInUse(name);
  const drafts = offers.map((offer) => draftOf(offer, prefix));
  const claims = new Map<string, { all: number; exact: number }>();
  for (const { plain, exact } of drafts) {
    const before = claims.get(plain) ?? { all: 0, exact: 0 };
    claims.set(plain, { all: before.all + 1, exact: before.exact + Number(exact) });
  }
  const offered = new Set(offers.map(({ source }) => source));
  const earlier = new Map([...retired, ...sources].map(([name, source]) => [source, name]));
  // Renaming a path's parameter makes no other operation.
  const shapeOf = (source: string): string => source.replace(/\{[^{}]*\}/g, '{}');
  const gone = [...sources].filter(([, source]) => !offered.has(source));
  const orphanByShape = new Map(gone.map(([name, source]) => [shapeOf(source), name]));
  const orphaned = new Set(gone.map(([name]) => name));
  for (const source of offered) {
    const name = earlier.has(source) ? undefined : orphanByShape.get(shapeOf(source));
    if (name !== undefined && orphaned.delete(name)) earlier.set(source, name);
  }

  const names = new Map<string, string>();
  const given = new Set([
    ...sources.keys(),
    ...[...retired].flatMap(([name, source]) => (offered.has(source) ? name : [])),
  ]);
  for (const { source, plain, asWritten, exact, lossy, hashed } of drafts) {
    const deserved = !lossy && (exact ? claims.get(plain)?.exact : claims.get(plain)?.all) === 1;
    // An operation that moved to another path stays the same tool.
    const isFree = (name: string): boolean => orphaned.has(name) || !(isTaken(name) || given.has(name));
    const wanted = orphaned.has(asWritten) || retired.has(asWritten) ? asWritten : plain;
    let name = earlier.get(source) ?? (deserved && isFree(wanted) ? wanted : undefined);
    for (let round = 0; name === undefined; round++)
      name = [hashed(round)].find((found) => !isTaken(found) && !given.has(found));
    given.add(name);
    names.set(source, name);
  }
  return names;
}

interface Draft {
  readonly source: string;
  readonly plain: string;
  /** The name that it had before names were made snake_case. */
  readonly asWritten: string;
  /** It is the source's own name, unchanged. */
  readonly exact: boolean;
  /** It lost letters, and so may no longer tell its tool from the next. */
  readonly lossy: boolean;
  readonly hashed: (round: number) => string;
}

function draftOf({ source, names, isCalledByName }: Offer, prefix: string): Draft {
  const written = names.find((name) => /[A-Za-z0-9]/.test(name)) ?? '';
  const words = written
    .split(/[^\w-]+/)
    .filter(Boolean)
    .join('_');
  const plain = prefix + ((isCalledByName && !prefix ? words : snakeCase(written)) || 'tool');
  return {
    source,
    plain,
    asWritten: prefix + words,
    exact: plain === prefix + written,
    lossy: !written || plain.length > nameCharsMax || /[^\p{ASCII}]/u.test(written),
    hashed: (round) =>
      `${stemOf(plain).replace(/_$/, '')}_${createHash('sha256')
        .update(`${source}${round || ''}`)
        .digest('hex')
        .slice(0, hashChars)}`,
  };
}
