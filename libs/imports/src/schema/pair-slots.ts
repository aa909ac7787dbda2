import { canonicalJson } from '#kernel';
import { areDisjoint, tagsBetween, type Outline, type Slot } from './outline.js';

/** For each slot of `old`, the one of `now` that stands for it. Branches have no names, so they are paired by likeness. */
export function pairSlots(old: Outline, now: Outline): Map<Slot, Slot> {
  const named = new Map(now.slots.map((slot) => [canonicalJson(slot.steps), slot]));
  const pairs = new Map<Slot, Slot>();
  for (const slot of old.slots) {
    const partner = slot.isBranch ? undefined : named.get(canonicalJson(slot.steps));
    if (partner) pairs.set(slot, partner);
  }

  for (const [one, other] of pairBranches(branchesOf(old), branchesOf(now))) pairs.set(one, other);
  return pairs;
}

interface Branch {
  readonly slot: Slot;
  readonly index: number;
  readonly outline: Outline;
  readonly traits: ReadonlySet<string>;
}

/** Past this, a branch is compared only with the one in its own position. */
const comparisonsMax = 40_000;

const branchesOf = (parent: Outline): Branch[] =>
  parent.slots
    .filter(({ isBranch }) => isBranch)
    .map((slot, index) => ({
      slot,
      index,
      outline: parent.below(slot),
      traits: traitsOf(parent.below(slot)),
    }));

function pairBranches(olds: readonly Branch[], nows: readonly Branch[]): Map<Slot, Slot> {
  const isLong = olds.length * nows.length > comparisonsMax;
  const candidates = olds
    .flatMap((one) =>
      (isLong ? nows.slice(one.index, one.index + 1) : nows).map((other) => ({
        one,
        other,
        alike: likeness(one.traits, other.traits),
        moved: Math.abs(one.index - other.index),
      })),
    )
    .filter(({ alike }) => alike >= 0.5)
    .sort((a, b) => b.alike - a.alike || a.moved - b.moved);
  const [pairs, taken] = [new Map<Slot, Slot>(), new Set<Slot>()];
  for (const { one, other } of candidates) {
    if (pairs.has(one.slot) || taken.has(other.slot)) continue;
    if (areDisjoint(one.outline, other.outline) || tagsBetween(one.outline, other.outline).length > 0)
      continue;
    pairs.set(one.slot, other.slot);
    taken.add(other.slot);
  }
  return pairs;
}

const traitsOf = (outline: Outline): Set<string> =>
  new Set([
    `type ${outline.types?.join()}`,
    ...outline.valuesOf('const').map((value) => `const ${canonicalJson(value)}`),
    ...outline.required.map((name) => `required ${name}`),
    ...[...outline.properties].flatMap(([name, { choices }]) => [
      `property ${name}`,
      ...(choices?.length === 1 ? [`tag ${name} ${canonicalJson(choices)}`] : []),
    ]),
  ]);

/** From 0 to 1: the share of their traits that they have in common. */
const likeness = (some: ReadonlySet<string>, others: ReadonlySet<string>): number =>
  (2 * [...some].filter((trait) => others.has(trait)).length) / (some.size + others.size);
