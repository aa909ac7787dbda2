import type { LostEdit } from '#contracts';
import { canonicalJson, shorten, writeJson, type Json, type Path, type Sentence } from '#kernel';
import { say } from '../sentences.js';
import type { Outline, Slot } from './outline.js';
import { pairSlots } from './pair-slots.js';

/** What an admin changed at one place of a schema, and below it. */
export interface Edits {
  /** As the source had it. */
  readonly base: Outline;
  readonly edited: Outline;
  readonly keywords: string[];
  readonly nowRequired: string[];
  readonly nowOptional: string[];
  /** Whole subschemas. Without `before` one was added, and without `after` it was taken out. */
  readonly swaps: { before?: Slot; after?: Slot }[];
  /** By the slot of `base`. A recursive schema makes cycles here. */
  readonly below: Map<Slot, Edits>;
}

export const sameValues = (some: readonly Json[], others: readonly Json[]): boolean =>
  some.map(canonicalJson).sort().join() === others.map(canonicalJson).sort().join();

export const isExclusive = ({ slots }: Outline): boolean => slots.some(({ steps }) => steps[0] === 'oneOf');

/** Leaves out the places that have neither an edit nor a mask, in them or below them. Undefined past `placesMax`. */
export function findEdits(base: Outline, edited: Outline, placesMax: number): Edits | undefined {
  const known = new Map<Outline, Map<Outline, Edits>>();
  const parents = new Map<Edits, Edits[]>();
  function editsAt(old: Outline, now: Outline, parent?: Edits): Edits {
    const partners = known.get(old) ?? new Map<Outline, Edits>();
    const edits = partners.get(now) ?? compare(old, now);
    known.set(old, partners.set(now, edits));
    if (!parents.has(edits)) parents.set(edits, []);
    if (parent) parents.get(edits)?.push(parent);
    return edits;
  }

  const root = editsAt(base, edited);
  for (const edits of parents.keys()) {
    if (parents.size > placesMax) return undefined;
    const pairs = pairSlots(edits.base, edits.edited);
    for (const before of edits.base.slots) {
      const after = pairs.get(before);
      const [old, now] = [edits.base.below(before), after && edits.edited.below(after)];
      if (now?.isFalse === old.isFalse) edits.below.set(before, editsAt(old, now, edits));
      else edits.swaps.push({ before, after });
    }
    const paired = new Set(pairs.values());
    for (const after of edits.edited.slots) if (!paired.has(after)) edits.swaps.push({ after });
  }

  const kept = new Set(
    [...parents.keys()].filter((edits) => edits.edited.secret || describeEdits(edits, []).length > 0),
  );
  for (const edits of kept) for (const parent of parents.get(edits) ?? []) kept.add(parent);
  for (const { below } of parents.keys())
    for (const [slot, edits] of below) if (!kept.has(edits)) below.delete(slot);
  return root;
}

const compare = (base: Outline, edited: Outline): Edits => ({
  base,
  edited,
  keywords: [...new Set([...base.keywords, ...edited.keywords])].filter(
    (keyword) => !sameValues(base.valuesOf(keyword), edited.valuesOf(keyword)),
  ),
  nowRequired: edited.required.filter((name) => !base.required.includes(name)),
  nowOptional: base.required.filter((name) => !edited.required.includes(name)),
  swaps: [],
  below: new Map(),
});

/** The path of the argument that a slot describes. */
export function pathBelow(path: Path, { steps: [keyword, step] }: Slot): Path {
  if (keyword === 'properties' || keyword === 'prefixItems' || keyword === 'items')
    return [...path, step ?? 0];
  return keyword === 'additionalProperties' || keyword === 'patternProperties' ? [...path, '*'] : path;
}

export type Described = readonly [path: Path, edit: string | Sentence, setting?: LostEdit['setting']];

export function describeKeyword({ edited }: Edits, keyword: string, path: Path): Described {
  const [value, ...others] = edited.valuesOf(keyword);
  if (value === undefined) return [path, say('edit_no_keyword', { keyword })];
  const setting = others.length === 0 ? { at: [...path], keyword, value, types: edited.types } : undefined;
  return [path, `${keyword}: ${shorten(writeJson(value), 100)}`, setting];
}

export function describeSwap({ before, after }: Edits['swaps'][number], path: Path): Described[] {
  const slot = after ?? before;
  if (!slot) return [];
  const what = slot.isBranch
    ? say('edit_a_branch')
    : slot.steps[0] === 'properties'
      ? say('edit_the_argument')
      : String(slot.steps[0]);
  const edit = after
    ? say('edit_set_to', { what, value: shorten(writeJson(after.schemas[0]), 100) })
    : say('edit_taken_out', { what });
  return [[pathBelow(path, slot), edit]];
}

export const changesNull = ({ base, edited }: Edits): boolean => base.nullable !== edited.nullable;

export const changesUnion = ({ base, edited }: Edits): boolean =>
  base.branches.length > 0 && edited.branches.length > 0 && isExclusive(base) !== isExclusive(edited);

export const describeUnion = ({ edited }: Edits): string => (isExclusive(edited) ? 'oneOf' : 'anyOf');

/** Those at this place, and none below it. */
export const describeEdits = (edits: Edits, path: Path): Described[] => [
  ...edits.keywords.map((keyword) => describeKeyword(edits, keyword, path)),
  ...edits.nowRequired.map((name): Described => [[...path, name], say('edit_required')]),
  ...edits.nowOptional.map((name): Described => [[...path, name], say('edit_optional')]),
  ...edits.swaps.flatMap((swap) => describeSwap(swap, path)),
  ...(changesNull(edits) ? [[path, `nullable: ${edits.edited.nullable}`] as const] : []),
  ...(changesUnion(edits) ? [[path, describeUnion(edits)] as const] : []),
];

export function describeAllEdits(root: Edits, at: Path): Described[] {
  const paths = new Map([[root, at]]);
  for (const [{ below }, path] of paths)
    for (const [slot, edits] of below) if (!paths.has(edits)) paths.set(edits, pathBelow(path, slot));
  return [...paths].flatMap(([edits, path]) => describeEdits(edits, path));
}
