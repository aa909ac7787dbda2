import { isNullBranch, listAt, takesNothing } from '#arguments';
import { canonicalJson, textIn, type Json, type JsonObject, type Path } from '#kernel';
import { say } from '../sentences.js';
import {
  changesNull,
  changesUnion,
  describeAllEdits,
  describeKeyword,
  describeSwap,
  describeUnion,
  isExclusive,
  pathBelow,
  sameValues,
  type Described,
  type Edits,
} from './find-edits.js';
import { mergeKeyword } from './merge-keyword.js';
import { unionKeywords, type Outline, type Slot } from './outline.js';
import { pairSlots } from './pair-slots.js';
import type { Patch, Patches } from './write-patched.js';

/** Works out how the edits of one argument apply to the source's new schema for it. */
export class PlacePatcher {
  readonly patches: Patches = new Map();
  /** Edits that do not fit the new schema. */
  readonly lost: Described[] = [];
  /** Whether it alters this place itself, and not only those below it. */
  changed = false;
  /** The part that gets what is added. */
  private readonly home: JsonObject;

  constructor(
    private readonly edits: Edits,
    private readonly offered: Outline,
    private readonly path: Path,
  ) {
    const { parts } = offered;
    this.home = parts.find((part) => part.properties) ?? parts.find((part) => part.type) ?? parts[0] ?? {};
  }

  /** `patchesBelow` gives those of a place further down. */
  run(patchesBelow: (edits: Edits, offered: Outline, path: Path) => Patches): void {
    const { edits, offered, path } = this;
    const pairs = pairSlots(edits.base, offered);
    for (const keyword of edits.keywords) this.carryKeyword(keyword);
    if (changesNull(edits)) this.carryNull();
    if (changesUnion(edits) && isExclusive(offered) !== isExclusive(edits.edited))
      this.lost.push([path, describeUnion(edits)]);
    this.keepMask();
    this.carryRequired();
    for (const swap of edits.swaps)
      if (!this.carrySwap(swap, pairs)) this.lost.push(...describeSwap(swap, path));

    for (const [old, inside] of edits.below) {
      const slot = pairs.get(old);
      const below = slot && offered.below(slot);
      const isClosed = below?.parts.some(takesNothing) && !inside.base.parts.some(takesNothing);
      if (slot && below?.parts.length && !isClosed)
        this.setChild(slot, patchesBelow(inside, below, pathBelow(path, slot)));
      else this.lost.push(...describeAllEdits(inside, pathBelow(path, old)));
    }
  }

  private carryKeyword(keyword: string): void {
    const values = mergeKeyword(keyword, this.edits, this.offered);
    if (!values) this.lost.push(describeKeyword(this.edits, keyword, this.path));
    if (!values || sameValues(values, this.offered.valuesOf(keyword))) return;
    const holders = this.offered.parts.filter((part) => part[keyword] !== undefined);
    const [holder = this.home] = holders;
    const [first, ...others] = values;
    for (const part of holders) this.set(part, keyword, undefined);
    if (keyword === 'type' && first !== undefined) this.setTypes(holder, first, this.offered.nullable);
    else this.set(holder, keyword, first);
    for (const value of others) this.add(holder, ['allOf', 0], { [keyword]: value });
  }

  private carryNull(): void {
    const { nullable } = this.edits.edited;
    if (this.offered.nullable === nullable) return;
    for (const part of this.offered.parts) {
      const type = this.valueOf(part, 'type');
      if (type !== undefined) this.setTypes(part, type, nullable);
      for (const keyword of unionKeywords)
        for (const [index, branch] of listAt(part, keyword).entries())
          if (isNullBranch(branch)) this.change(part).children.set(canonicalJson([keyword, index]), null);
    }
  }

  private setTypes(part: JsonObject, type: Json, nullable: boolean): void {
    const types = [...[type].flat().filter((name) => name !== 'null'), ...(nullable ? ['null'] : [])];
    this.set(part, 'type', types.length === 1 ? types[0] : types);
  }

  /** Only an admin takes a mask off, even one that came from the source. */
  private keepMask(): void {
    const masks = (part: JsonObject): boolean =>
      this.valueOf(part, 'writeOnly') === true || this.valueOf(part, 'format') === 'password';
    if (this.edits.edited.secret && !this.offered.parts.some(masks)) this.set(this.home, 'writeOnly', true);
  }

  private carryRequired(): void {
    const { edits, offered, home } = this;
    for (const part of offered.parts) {
      const required = listAt(part, 'required');
      const kept = required.filter((name) => !edits.nowOptional.includes(textIn(name)));
      if (kept.length < required.length) this.set(part, 'required', kept);
    }
    for (const name of edits.nowRequired.filter((one) => !offered.required.includes(one))) {
      const isGone =
        offered.properties.get(name)?.parts.some(takesNothing) ?? edits.base.properties.has(name);
      if (isGone) this.lost.push([[...this.path, name], say('edit_required')]);
      else this.set(home, 'required', [...[this.valueOf(home, 'required') ?? []].flat(), name]);
    }
  }

  /** False where it cannot be done. */
  private carrySwap({ before, after }: Edits['swaps'][number], pairs: ReadonlyMap<Slot, Slot>): boolean {
    const { edits, offered } = this;
    const partner = before && pairs.get(before);
    const { steps = [], isBranch = false } = after ?? before ?? {};
    const [keyword = '', name] = steps;
    const isGiven = after && !edits.edited.below(after).isFalse;
    const isNewlyRequired = (one: string): boolean =>
      offered.required.includes(one) && !edits.base.required.includes(one);
    if (keyword === 'properties' && !isGiven && isNewlyRequired(String(name))) return false;
    // What was taken out may have come back under another name.
    if (before && !partner) return !isGiven && pairs.size === offered.slots.length;
    const present =
      partner ?? offered.slots.find((slot) => !isBranch && sameValues([[...slot.steps]], [[...steps]]));
    if (present && after && sameValues(present.schemas, after.schemas) && !before) return true;
    if (present && !before && isGiven) return false;
    // One part that is closed would refuse the properties of the others.
    if (
      keyword === 'additionalProperties' &&
      after &&
      offered.parts.filter((part) => part.properties).length > 1
    )
      return false;

    const union =
      isBranch && edits.base.branches.length > 0 ? offered.slots.find((slot) => slot.isBranch) : undefined;
    if (isBranch && !union && (edits.base.branches.length > 0 || this.home[keyword])) return false;
    if (present) this.setChild(present, null);
    this.changed = true;
    if (!after) return true;
    const { holders: [holder = this.home] = [], steps: at = steps } = present ?? union ?? {};
    this.add(holder, at, after.schemas.length > 1 ? { allOf: after.schemas } : (after.schemas[0] ?? true));
    return true;
  }

  private valueOf(part: JsonObject, keyword: string): Json | undefined {
    const keywords = this.patches.get(part)?.keywords;
    return keywords?.has(keyword) ? keywords.get(keyword) : part[keyword];
  }

  private set(part: JsonObject, keyword: string, value: Json | undefined): void {
    this.change(part).keywords.set(keyword, value);
  }

  private add(part: JsonObject, steps: Path, schema: Json): void {
    this.change(part).added.push({ steps, schema, from: this.edits.edited.outlines });
  }

  private setChild({ holders, steps }: Slot, patches: Patches | null): void {
    for (const part of holders) this.patchOf(part).children.set(canonicalJson(steps), patches);
  }

  private change(part: JsonObject): Patch {
    this.changed = true;
    return this.patchOf(part);
  }

  private patchOf(part: JsonObject): Patch {
    const patch: Patch = this.patches.get(part) ?? { keywords: new Map(), children: new Map(), added: [] };
    this.patches.set(part, patch);
    return patch;
  }
}
