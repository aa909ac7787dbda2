import {
  holdsList,
  holdsMap,
  holdsSchema,
  isNullBranch,
  isSecret,
  listAt,
  References,
  subschemasOf,
} from '#arguments';
import { canonicalJson, isObject, textIn, typeOf, type Json, type JsonObject, type Path } from '#kernel';

/** A subschema one step below an outline: a property, the items, a branch of a union, and so on. */
export interface Slot {
  /** From a part to the subschema, as in `['properties', 'id']`. */
  readonly steps: Path;
  readonly isBranch: boolean;
  /** Each part that has it. */
  readonly holders: JsonObject[];
  readonly schemas: Json[];
}

export const unionKeywords = ['anyOf', 'oneOf'];

/** These say where a schema is written, and nothing about a value. */
export const layoutKeywords = new Set(['$defs', 'definitions', '$id', 'id', '$anchor', '$ref']);

const memberKeyword = /^(properties|patternProperties|additionalProperties|prefixItems|items)$/;

/** A schema that has only `schema`, in the slot that the steps name. */
export function placedAt([keyword = '', step]: Path, schema: JsonObject): JsonObject {
  if (typeof step === 'number') return { [keyword]: [...Array.from({ length: step }, () => true), schema] };
  return { [keyword]: step === undefined ? schema : { [step]: schema } };
}

/** What a schema says of one value, the same whether it is written inline, behind `$ref` or in parts of an `allOf`. */
export class Outline {
  /** The nodes that all apply to the value. "This or null" counts as "this". */
  readonly parts: readonly JsonObject[];
  readonly slots: readonly Slot[];
  /** It takes no value at all. */
  readonly isFalse: boolean;

  constructor(
    readonly outlines: Outlines,
    schemas: readonly Json[],
  ) {
    const parts = new Set(schemas);
    const slots = new Map<string, Slot>();
    for (const part of parts) {
      if (!isObject(part)) continue;
      parts.add(outlines.targetOf(part)?.schema ?? true);
      for (const [steps, child] of subschemasOf(part)) {
        const keyword = String(steps[0]);
        const isBranch = unionKeywords.includes(keyword);
        if (layoutKeywords.has(keyword) || keyword === 'dependencies' || (isBranch && isNullBranch(child)))
          continue;
        if (keyword === 'allOf' || (isBranch && branchesAt(part, keyword).length === 1)) {
          parts.add(child);
          continue;
        }
        const key = isBranch ? String(slots.size) : canonicalJson(steps);
        const slot = slots.get(key) ?? { steps, isBranch, holders: [], schemas: [] };
        slot.holders.push(part);
        slot.schemas.push(child);
        slots.set(key, slot);
      }
    }
    this.parts = [...parts].filter(isObject);
    this.slots = [...slots.values()];
    this.isFalse = parts.has(false);
  }

  below({ schemas }: Slot): Outline {
    return this.outlines.of(schemas);
  }

  get properties(): Map<string, Outline> {
    return new Map(
      this.slots
        .filter(({ steps }) => steps[0] === 'properties')
        .map((slot) => [String(slot.steps[1]), this.below(slot)]),
    );
  }

  get branches(): Outline[] {
    return this.slots.filter(({ isBranch }) => isBranch).map((slot) => this.below(slot));
  }

  /** Itself, and its branches at any depth. */
  get family(): Outline[] {
    const family = new Set<Outline>([this]);
    for (const { branches } of family) for (const branch of branches) family.add(branch);
    return [...family];
  }

  /** Its properties and items, each with the schemas that the whole family has for it. */
  get members(): Map<string, Pick<Slot, 'steps' | 'schemas'>> {
    const members: Outline['members'] = new Map();
    for (const { steps, schemas } of this.family.flatMap(({ slots }) => slots)) {
      const key = canonicalJson(steps);
      if (memberKeyword.test(String(steps[0])))
        members.set(key, { steps, schemas: [...(members.get(key)?.schemas ?? []), ...schemas] });
    }
    return members;
  }

  get required(): string[] {
    return [...new Set(this.parts.flatMap((part) => listAt(part, 'required')).map(textIn))];
  }

  /** Its keywords that hold a plain value. */
  get keywords(): string[] {
    const holdsParts = (key: string): boolean =>
      key !== 'dependencies' &&
      [holdsSchema, holdsList, holdsMap, layoutKeywords].some((set) => set.has(key));
    return this.parts.flatMap(Object.keys).filter((key) => key !== 'required' && !holdsParts(key));
  }

  /** The different values of a keyword. `null` is left out of `type`, since `nullable` tells of it. */
  valuesOf(keyword: string): Json[] {
    const values = this.parts.flatMap(({ [keyword]: value }): Json[] => {
      if (value === undefined) return [];
      return [keyword === 'type' ? [value].flat().filter((type) => type !== 'null') : value];
    });
    return [...new Map(values.map((value) => [canonicalJson(value), value])).values()];
  }

  get nullable(): boolean {
    return this.parts.some(
      (part) =>
        [part.type].flat().includes('null') ||
        unionKeywords.some((keyword) => listAt(part, keyword).some(isNullBranch)),
    );
  }

  get secret(): boolean {
    return this.parts.some(isSecret);
  }

  /** The only values that it takes, where it lists them. */
  get choices(): Json[] | undefined {
    const [constant] = this.valuesOf('const');
    if (constant !== undefined) return [constant];
    const [listed] = this.valuesOf('enum');
    if (Array.isArray(listed)) return listed;
    const constants = this.branches.map((branch) => branch.valuesOf('const')[0]);
    return constants.length > 0 && constants.every((value) => value !== undefined) ? constants : undefined;
  }

  /** Without null, and with an integer as a number. Undefined where it states none. */
  get types(): string[] | undefined {
    const [stated = this.choices?.filter((value) => value !== null).map(typeOf)] = this.valuesOf('type');
    return Array.isArray(stated)
      ? stated.map((type) => textIn(type).replace('integer', 'number'))
      : undefined;
  }
}

const branchesAt = (node: JsonObject, keyword: string): Json[] =>
  listAt(node, keyword).filter((branch) => !isNullBranch(branch));

/** Makes the outlines of one schema, each once, so that a recursive schema has finitely many. */
export class Outlines {
  readonly root: Outline;
  private readonly references: References;
  private readonly ids = new Map<Json, number>();
  private readonly made = new Map<string, Outline>();

  constructor(readonly schema: JsonObject) {
    this.references = new References(schema);
    this.root = this.of([schema]);
  }

  of(schemas: readonly Json[]): Outline {
    for (const schema of schemas) this.ids.set(schema, this.ids.get(schema) ?? this.ids.size);
    const key = [...new Set(schemas.map((schema) => this.ids.get(schema)))].join();
    const outline = this.made.get(key) ?? new Outline(this, schemas);
    this.made.set(key, outline);
    return outline;
  }

  targetOf(node: JsonObject): { schema: Json; path: Path } | undefined {
    return typeof node.$ref === 'string' ? this.references.resolve(node, node.$ref) : undefined;
  }
}

export const shareAValue = (some: readonly Json[], others: readonly Json[]): boolean => {
  const known = new Set(some.map(canonicalJson));
  return others.some((value) => known.has(canonicalJson(value)));
};

/** Whether their types, or their lists of values, show that no value fits both. */
export const areDisjoint = (one: Outline, other: Outline): boolean =>
  (['types', 'choices'] as const).some((what) => {
    const [some, others] = [one[what], other[what]];
    return some && others && !shareAValue(some, others);
  });

/** The properties, such as `kind`, for which two objects list different values. */
export function tagsBetween(one: Outline, other: Outline): string[] {
  const theirs = other.properties;
  return [...one.properties].flatMap(([name, property]) => {
    const [some, others] = [property.choices, theirs.get(name)?.choices];
    return some && others && !shareAValue(some, others) ? name : [];
  });
}
