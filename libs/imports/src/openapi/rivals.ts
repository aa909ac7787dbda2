import { fitsPieces, segmentsOf } from '#connectors';
import { limits, textIn, type JsonObject } from '#kernel';
import type { OpenApiDocument } from './document.js';
import type { ReadPath } from './read-path.js';
import { schemaOfParameter } from './swagger.js';

/** An operation's path as a router sees it. */
export interface Route {
  /** With `*` for each parameter, and `**` for one that spans segments. */
  readonly pattern: string;
  /** The pattern, split at each parameter that takes any text, and so also a slash. */
  readonly pieces: readonly string[];
  /** The pattern with each value of its short enums: `{sha}.{format}` does not take every value with a dot. */
  readonly variants: readonly string[];
}

export const takesText = (document: OpenApiDocument, schema: JsonObject): boolean =>
  !/^(integer|number|boolean)$/.test(textIn(document.resolveIfPossible(schema).type));

export function routeOf(
  document: OpenApiDocument,
  { template, spanning, held, parameters }: ReadPath,
): Route {
  const schemaOf = (name: string): JsonObject =>
    document.resolveIfPossible(
      schemaOfParameter(parameters.find((one) => one.in === 'path' && one.name === name) ?? {}),
    );
  const path = (template.split('?')[0] ?? '').replace(/(?<=.)\/$/, '');
  let [pattern, open, variants] = ['', '', ['']];
  for (const [index, part] of path.split(/\{([^{}]*)\}/).entries()) {
    const isName = index % 2 === 1;
    const { enum: choices } = isName ? schemaOf(part) : {};
    const text = isName ? (held.get(part) ?? (part === spanning.at(-1) ? '**' : '*')) : part;
    const isOpen = isName && !held.has(part) && takesText(document, schemaOf(part));
    const values = Array.isArray(choices) ? choices.map(textIn) : [];
    const isFew = values.length > 0 && values.length * variants.length <= limits.pathVariantsMax;
    const endings = isFew && values.every((value) => /^[\w.-]+$/.test(value)) ? values : [text];
    pattern += text;
    open += isOpen ? '**' : text;
    variants = variants.flatMap((start) => endings.map((ending) => start + ending));
  }
  return { pattern, pieces: plain(open).split('**'), variants };
}

const plain = (pattern: string): string => segmentsOf(pattern).join('/');
const fixedChars = (text: string): number => text.replaceAll('*', '').length;
const isFixed = (segment: string): boolean => !segment.includes('*');
const inPlace = (segments: string[], ...more: string[]): string[][] =>
  segments.flatMap((one, at) => (isFixed(one) ? [[`${at}/${one}`, `${at}/*`, ...more]] : []));

interface Entry {
  readonly route: Route;
  readonly pattern: string;
  readonly segments: readonly string[];
  readonly text: string;
}

/** The routes of one method, indexed so that none is compared with all the others. */
export class Routes {
  private readonly all: Entry[];
  private readonly index = new Map<string, Entry[]>();

  constructor(routes: readonly Route[]) {
    this.all = routes.flatMap((route) =>
      route.variants.map((pattern) => ({
        route,
        pattern,
        segments: segmentsOf(pattern),
        text: plain(pattern),
      })),
    );
    for (const entry of this.all) {
      const keys = entry.segments.flatMap((one, at) => (isFixed(one) ? [one, `${at}/${one}`] : `${at}/*`));
      for (const key of new Set([...keys, ...(entry.text.includes('**') ? ['**'] : [])]))
        (this.index.get(key) ?? this.index.set(key, []).get(key))?.push(entry);
    }
  }

  /** The patterns that a value could lead to, and that a router would prefer to this route. */
  rivalsOf({ pattern, pieces }: Route, isWrite = false): string[] {
    const own = segmentsOf(pattern);
    const text = own.join('/');
    const isRicher = (other: Entry): boolean => fixedChars(plain(other.route.pattern)) > fixedChars(text);
    const spanAt = own.findIndex((one) => one.includes('**'));
    const head = own.slice(0, spanAt);

    const rivals = [
      // With its slashes decoded, a value spells the rest of a longer path.
      ...this.fewest(own.filter(isFixed).map((one) => [one])).filter(
        (other) =>
          isRicher(other) &&
          [other.text, other.text.replace('**', '*/*')].some((one) => fitsPieces(one, pieces)),
      ),
      ...this.fewest(inPlace(own)).filter(
        ({ segments, route }) =>
          segments.length === own.length &&
          own.every((one, at) => agree(one, segments[at])) &&
          goesFirst(segmentsOf(route.pattern), own),
      ),
      // A value that keeps its slashes can also push the rest of its own path into another's parameter.
      ...(spanAt < 0 ? [] : this.fewest(inPlace(head, '**'))).filter(
        (other) => isRicher(other) && mayMeet(other.segments, own),
      ),
    ];
    // A read would only find an item that is named like its own fixed text, and a large API has hundreds of such paths.
    const longer = isWrite ? this.takingFixedText(own, pieces) : [];
    return [...new Set([...rivals.map((other) => other.pattern), ...longer])].sort();
  }

  /** With its slash decoded, `a/users` takes `/auth/{mount}/login` to `/auth/{mount}/users/{name}`, for the name `login`. */
  private takingFixedText(own: string[], pieces: readonly string[]): string[] {
    const lastFixed = own.findLastIndex(isFixed);
    return segmentsOf(pieces.join('**')).flatMap((segment, at) => {
      if (at > lastFixed || !segment.includes('**')) return [];
      const spanning = own.with(at, segment);
      const found: string[] = [];
      for (const { segments, pattern } of this.fewest(inPlace(own.slice(0, at)))) {
        if (segments.length <= own.length || !mayMeet(segments, spanning)) continue;
        if (segments.some((one) => isFixed(one) && !own.includes(one))) found.push(pattern);
        // Too many to list, so this value takes no slash at all.
        if (found.length > limits.longerPathsMax) return `/${own.with(at, '*/*').join('/')}`;
      }
      return found;
    });
  }

  /** A rival is under some key of every list, so the list with the fewest entries will do. */
  private fewest(lists: string[][]): Entry[] {
    const found = lists.map((keys) => keys.map((key) => this.index.get(key) ?? []));
    const size = (entries: Entry[][]): number => entries.reduce((sum, { length }) => sum + length, 0);
    return found.sort((a, b) => size(a) - size(b))[0]?.flat() ?? this.all;
  }
}

/** Whether some text could fit both segments. */
function agree(a: string, b = ''): boolean {
  const [ours, theirs] = [a.split(/\*+/), b.split(/\*+/)];
  if (isFixed(a)) return fitsPieces(a, theirs);
  if (isFixed(b)) return fitsPieces(b, ours);
  const [start = '', end = '', otherStart = '', otherEnd = ''] = [
    ours[0],
    ours.at(-1),
    theirs[0],
    theirs.at(-1),
  ];
  return (
    (start.startsWith(otherStart) || otherStart.startsWith(start)) &&
    (end.endsWith(otherEnd) || otherEnd.endsWith(end))
  );
}

/** Of two paths of one length, routers take the one that is first to have fixed text where the other has a parameter. */
function goesFirst(other: readonly string[], own: readonly string[]): boolean {
  const rank = (segment = ''): number => (isFixed(segment) ? Infinity : fixedChars(segment));
  const at = own.findIndex((one, index) => rank(one) !== rank(other[index]));
  return at >= 0 && rank(other[at]) > rank(own[at]);
}

/** Whether both agree from each end, as far as the first `**` of either. */
function mayMeet(other: readonly string[], own: readonly string[]): boolean {
  const spans = (segment = ''): boolean => segment.includes('**');
  const agreeFromStart = (a: readonly string[], b: readonly string[]): boolean => {
    const end = a.findIndex((one, at) => spans(one) || spans(b[at]));
    return a.slice(0, end).every((one, at) => agree(one, b[at]));
  };
  const endsAlike = agree(`*${own.at(-1)?.split('*').at(-1)}`, other.at(-1));
  return (
    (other.some(spans) || other.length > own.length) &&
    endsAlike &&
    agreeFromStart(own, other) &&
    agreeFromStart(own.toReversed(), other.toReversed())
  );
}
