import { limits, member, objectIn, objectsIn, textIn, isObject, type Json, type JsonObject } from '#kernel';
import { bundledFilesKey, objectsBelow, pointerStep, pointerTo, type Place } from './references.js';
import type { OpenApiDocument } from './document.js';

const schemaMaps = new Set(['schemas', 'definitions', '$defs', bundledFilesKey]);
const unionsKey = 'x-toolgate-unions';

interface Named {
  readonly schema: JsonObject;
  readonly name: string;
  readonly $ref: string;
}

/** What a discriminator says. */
interface Tag {
  readonly property: string;
  readonly mapping: ReadonlyMap<string, JsonObject | undefined>;
}

/**
 * In place. JSON Schema knows no discriminator, so each is written out: a reference to a parent becomes one to a `oneOf`
 * of its children, and each branch lists the values that pick it.
 */
export function spellOutDiscriminators(document: OpenApiDocument): void {
  const all = objectsBelow(document.root);
  if (!all.some(({ node }) => propertyOf(node))) return;
  const family = new Family(document, all);

  const unions: JsonObject[] = [];
  const redirects = new Map<JsonObject | undefined, string>();
  for (const parent of family.named.values()) {
    const union = family.unionFor(parent);
    if (!union) continue;
    redirects.set(parent.schema, `#/${unionsKey}/${unions.length}/${pointerStep(parent.name)}`);
    unions.push({ [parent.name]: union });
  }
  // All are worked out before any is changed, since each change alters what a reference leads to.
  const listed = all.flatMap(({ node }) => family.taggedBranchesOf(node));
  const uses = all.flatMap(({ node }) => {
    const $ref = node.$ref !== undefined && !family.links.has(node) && redirects.get(family.follow(node));
    return $ref ? { node, $ref } : [];
  });
  for (const { node, $ref } of uses) node.$ref = $ref;
  for (const { node, keyword, branches } of listed) node[keyword] = branches;
  document.root[unionsKey] = unions;
}

const propertyOf = ({ discriminator }: JsonObject): string =>
  textIn(isObject(discriminator) ? discriminator.propertyName : discriminator);

const simplified = (name: Json): string =>
  textIn(name)
    .toLowerCase()
    .replace(/[\s_-]/g, '');

const tagged = ($ref: Json | undefined, { property }: Tag, values: Json[]): JsonObject => ({
  allOf: [{ $ref: $ref ?? null }],
  properties: { [property]: { enum: values } },
});

/** A document's named schemas, and which extends which. */
class Family {
  readonly named = new Map<JsonObject, Named>();
  /** The references that mean a schema itself and none of its children: a child's to its parent, and an alias. */
  readonly links = new Set<Json>();
  private readonly children = new Map<JsonObject, Named[]>();
  private readonly tags = new Map<JsonObject, Tag>();

  constructor(
    private readonly document: OpenApiDocument,
    all: readonly Place[],
  ) {
    const maps = all.filter(({ key, above }) => schemaMaps.has(key) && above?.key !== 'properties');
    // A file is named last, since a name in the document goes before it.
    const entries = maps
      .toSorted((a, b) => Number(a.key === bundledFilesKey) - Number(b.key === bundledFilesKey))
      .flatMap((map) =>
        Object.keys(document.resolveIfPossible(map.node)).map(
          (name) => `${pointerTo(map)}/${pointerStep(name)}`,
        ),
      );
    for (const $ref of entries) this.add($ref);
    const byName = new Map([...this.named.values()].reverse().map(({ name, schema }) => [name, schema]));
    for (const { node } of all.filter((place) => propertyOf(place.node))) {
      const mapping = Object.entries(objectIn(objectIn(node.discriminator).mapping)).map(
        ([value, to]) => [value, byName.get(textIn(to)) ?? this.add(textIn(to))] as const,
      );
      this.tags.set(node, { property: propertyOf(node), mapping: new Map(mapping) });
    }
    for (const child of this.named.values()) {
      for (const part of this.partsOf(child.schema)) {
        this.links.add(part);
        if (part !== child.schema && this.named.has(part))
          (this.children.get(part) ?? this.children.set(part, []).get(part))?.push(child);
      }
    }
  }

  /** Where a reference ends, past any aliases. */
  follow(reference: JsonObject): JsonObject | undefined {
    return this.partsOf(reference).find(({ $ref }) => $ref === undefined);
  }

  /** What a value of this schema may be, where that says more than the schema does. */
  unionFor(parent: Named): JsonObject | undefined {
    const parts = this.partsOf(parent.schema);
    const tag = parts.map((part) => this.tags.get(part)).find(Boolean);
    if (!tag || parent.schema.oneOf || parent.schema.anyOf) return undefined;
    const isRoot = this.tags.has(parent.schema);
    const mapped = [...tag.mapping.values()].flatMap(
      (schema) => (isRoot && schema && this.named.get(schema)) || [],
    );
    const members = [...new Set([...(this.children.get(parent.schema) ?? []), ...mapped, parent])];
    if (members.length > limits.discriminatorChildrenMax) return undefined;
    if (members.length === 1 && this.statedValues(parent.schema, tag).length === 0) return undefined;

    const allowed = this.listedValues(parent.schema, tag);
    const valuesOf = (one: Named): Json[] => {
      // A parent that its own mapping leaves out is abstract.
      if (one === parent && isRoot && (allowed || tag.mapping.size > 0))
        return this.mappedValues(one.schema, tag);
      return this.valuesOf(one, tag);
    };
    const claimed = members.flatMap(valuesOf);
    const dangling = isRoot ? [...tag.mapping].flatMap(([value, schema]) => (schema ? [] : value)) : [];
    const unclaimed = (isRoot || claimed.length === 0 ? (allowed ?? dangling) : []).filter(
      (value) => !claimed.includes(value),
    );
    const choices = members
      .map((one) => ({ one, values: valuesOf(one).length > 0 ? valuesOf(one) : unclaimed }))
      .filter(({ values }) => values.length > 0);
    const oneOf = choices.map(({ one, values }) => {
      const branch = tagged(one.$ref, tag, values);
      const extendsParent = this.partsOf(one.schema).includes(parent.schema);
      return extendsParent ? branch : { ...branch, allOf: [{ $ref: parent.$ref }, { $ref: one.$ref }] };
    });
    if (oneOf.length < 2) return oneOf[0];
    const { description = null, nullable } = parent.schema;
    const values = [...new Set(choices.flatMap((choice) => choice.values))];
    const union = { type: 'object', properties: { [tag.property]: { enum: values } }, oneOf };
    return nullable === true ? { description, anyOf: [union, { type: 'null' }] } : { description, ...union };
  }

  /** For a discriminator beside a `oneOf` or an `anyOf`. */
  taggedBranchesOf(node: JsonObject): { node: JsonObject; keyword: string; branches: Json[] }[] {
    const tag = this.tags.get(node);
    if (!tag) return [];
    return ['oneOf', 'anyOf'].flatMap((keyword) => {
      const branches = objectsIn(node[keyword]).map((branch) => {
        const schema = branch.$ref === undefined ? undefined : this.follow(branch);
        const one = schema && this.named.get(schema);
        // One with children stands for them all, and one that lists its values needs no more.
        if (!one || this.children.has(one.schema) || this.ownValues(one.schema, tag)) return branch;
        const values = this.valuesOf(one, tag);
        return values.length > 0 ? tagged(branch.$ref, tag, values) : branch;
      });
      return branches.length > 0 ? { node, keyword, branches } : [];
    });
  }

  /** By the mapping, by what the schema says of itself, or else by its name. */
  private valuesOf({ schema, name }: Named, tag: Tag): Json[] {
    const stated = this.statedValues(schema, tag);
    if (stated.length > 0) return stated;
    const values = this.ownValues(schema, tag) ??
      this.listedValues(schema, tag)?.filter((value) => simplified(value) === simplified(name)) ?? [name];
    return values.filter((value) => !tag.mapping.has(textIn(value)));
  }

  private statedValues(schema: JsonObject, tag: Tag): Json[] {
    const mapped = this.mappedValues(schema, tag);
    return mapped.length > 0
      ? mapped
      : [schema['x-discriminator-value'] ?? schema['x-ms-discriminator-value'] ?? []].flat();
  }

  /** A mapping's keys are text, even where the property is a number or a flag. */
  private mappedValues(schema: JsonObject, tag: Tag): Json[] {
    const isText = !this.propertyIn(this.partsOf(schema), tag).some(({ type }) =>
      /^(integer|number|boolean)$/.test(textIn(type)),
    );
    return [...tag.mapping].flatMap(([value, to]) => {
      if (to !== schema) return [];
      return !isText && /^(-?(0|[1-9]\d{0,14})|true|false)$/.test(value)
        ? (JSON.parse(value) as Json)
        : value;
    });
  }

  private listedValues = (schema: JsonObject, tag: Tag): Json[] | undefined =>
    this.valuesIn(this.partsOf(schema), tag);

  /** Without those that it has from a parent. */
  private ownValues = (schema: JsonObject, tag: Tag): Json[] | undefined =>
    this.valuesIn([schema, ...objectsIn(schema.allOf).filter(({ $ref }) => $ref === undefined)], tag);

  private valuesIn(parts: JsonObject[], tag: Tag): Json[] | undefined {
    return this.propertyIn(parts, tag)
      .map((part) => (part.const === undefined ? part.enum : [part.const]))
      .find((values) => Array.isArray(values));
  }

  private propertyIn(parts: JsonObject[], { property }: Tag): JsonObject[] {
    return parts.flatMap(({ properties }) => this.partsOf(member(objectIn(properties), property)));
  }

  private add($ref: string): JsonObject | undefined {
    const schema = this.follow({ $ref });
    const name = ($ref.split(/\/|~1/).at(-1) ?? '').replace(/\.(json|ya?ml)$/i, '');
    if (!schema || this.named.has(schema)) return schema;
    this.named.set(schema, { schema, name, $ref });
    // A union refers to its members by these names, so an alias on the way must not lead back to the union.
    for (const part of this.partsOf({ $ref })) this.links.add(part);
    return schema;
  }

  /** An outside reference skips only the operations that need it. */
  private partsOf(schema: Json | undefined): JsonObject[] {
    return this.document.partsOf(schema, { insideOnly: true });
  }
}
