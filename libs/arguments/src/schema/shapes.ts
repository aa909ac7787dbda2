import { canonicalJson, isObject, type Json, type JsonObject } from '#kernel';
import { compilePattern } from '../pattern.js';
import { describingSubschemas, isNullBranch, isSecret, listAt, mapAt, subschemasOf } from './keywords.js';
import { targetOf, type Lowered } from './lower-schema.js';
import { Shape, type Types } from './shape.js';
import { hasType, schemaTypes, type SchemaType } from './types.js';

/** Makes the shapes of one schema, each once, so that a recursive schema has finitely many. */
export class Shapes {
  readonly root: Shape;
  private secretSomewhere?: boolean;
  private readonly ids = new Map<JsonObject, number>();
  private readonly made = new Map<string, Shape>();
  private readonly types = new Map<JsonObject, Types>();
  private readonly values = new Map<JsonObject, ReadonlySet<string> | undefined>();
  private readonly patterns = new Map<string, ReturnType<typeof compilePattern>>();

  constructor(private readonly lowered: Lowered) {
    this.root = this.of([lowered.root]);
  }

  get hasSecret(): boolean {
    const holds = (node: Json): boolean =>
      isObject(node) && (isSecret(node) || subschemasOf(node).some(([, child]) => holds(child)));
    return (this.secretSomewhere ??= [this.lowered.root, ...this.lowered.defs].some(holds));
  }

  of(schemas: readonly (Json | undefined)[]): Shape {
    const entries = [...new Set(schemas.filter(isObject))];
    for (const entry of entries) this.ids.set(entry, this.ids.get(entry) ?? this.ids.size);
    const key = entries.map((entry) => this.ids.get(entry)).join();
    const known = this.made.get(key);
    if (known) return known;

    const nodes = this.expand(entries, describingSubschemas);
    // Several entries may be the branches of a parent's union.
    const certain = entries.map((entry) =>
      this.expand([entry], (node) => [...listAt(node, 'allOf'), ...this.soleObjectBranches(node)]),
    );
    const stated = entries.map((entry) => this.typesOf(entry)).filter((types) => types !== undefined);
    const shape = new Shape(
      this,
      nodes,
      certain,
      () => (entries.length > 0 ? union(entries.map((entry) => this.valuesOf(entry))) : undefined),
      stated.length > 0 ? union(stated) : undefined,
      (keyword) => entries.length > 0 && entries.every((entry) => this.alwaysHas(entry, keyword)),
    );
    this.made.set(key, shape);
    return shape;
  }

  byPattern(node: JsonObject, name: string): Json[] {
    return Object.entries(mapAt(node, 'patternProperties')).flatMap(([source, schema]) => {
      const pattern = this.patterns.get(source) ?? compilePattern(source);
      this.patterns.set(source, pattern);
      return pattern.ok && pattern.value.test(name) ? [schema] : [];
    });
  }

  /** The values that `node` is limited to, by their canonical text. Undefined where it takes others too. */
  private valuesOf(node: Json | undefined): ReadonlySet<string> | undefined {
    if (!isObject(node)) return undefined;
    if (!this.values.has(node)) this.values.set(node, this.findValues(node));
    return this.values.get(node);
  }

  private findValues(node: JsonObject): ReadonlySet<string> | undefined {
    const own =
      node.const === undefined ? (node.type === 'null' ? [null] : listAt(node, 'enum')) : [node.const];
    const [first, ...others] = [
      own.length > 0 ? new Set(own.map(canonicalJson)) : undefined,
      ...[targetOf(node, this.lowered), ...listAt(node, 'allOf')].map((part) => this.valuesOf(part)),
      ...['anyOf', 'oneOf'].map((key) =>
        node[key] ? union(listAt(node, key).map((part) => this.valuesOf(part))) : undefined,
      ),
    ].filter((values) => values !== undefined);
    return first && new Set([...first].filter((value) => others.every((values) => values.has(value))));
  }

  private alwaysHas(node: Json | undefined, keyword: string): boolean {
    if (!isObject(node)) return false;
    const has = (part: Json | undefined): boolean => this.alwaysHas(part, keyword);
    return (
      node[keyword] !== undefined ||
      [targetOf(node, this.lowered), ...listAt(node, 'allOf')].some(has) ||
      ['anyOf', 'oneOf'].some(
        (key) => node[key] && listAt(node, key).every((branch) => isNullBranch(branch) || has(branch)),
      )
    );
  }

  /** As in "this object, or null": an object can only take that branch. */
  private soleObjectBranches(node: JsonObject): Json[] {
    return ['anyOf', 'oneOf'].flatMap((key) => {
      const branches = listAt(node, key).filter((branch) => this.typesOf(branch)?.has('object') !== false);
      return branches.length === 1 ? branches : [];
    });
  }

  private expand(
    entries: readonly JsonObject[],
    partsOf: (node: JsonObject) => (Json | undefined)[],
  ): JsonObject[] {
    const nodes = new Set(entries);
    for (const node of nodes) {
      for (const part of [...partsOf(node), targetOf(node, this.lowered)])
        if (isObject(part)) nodes.add(part);
    }
    return [...nodes];
  }

  private typesOf(node: Json | undefined): Types {
    if (!isObject(node)) return node === false ? new Set() : undefined;
    if (!this.types.has(node)) this.types.set(node, this.findTypes(node));
    return this.types.get(node);
  }

  private findTypes(node: JsonObject): Types {
    const named = [node.type ?? []].flat();
    const values = node.const === undefined ? listAt(node, 'enum') : [node.const];
    const where = (fits: (type: SchemaType) => boolean): Types => new Set(schemaTypes.filter(fits));
    const constraints = [
      named.length > 0
        ? where((type) => named.includes(type) || (type === 'integer' && named.includes('number')))
        : undefined,
      values.length > 0 ? where((type) => values.some((value) => hasType(value, type))) : undefined,
      this.typesOf(targetOf(node, this.lowered)),
      ...listAt(node, 'allOf').map((part) => this.typesOf(part)),
      ...['anyOf', 'oneOf'].map((key) =>
        node[key] ? union(listAt(node, key).map((part) => this.typesOf(part))) : undefined,
      ),
    ].filter((types) => types !== undefined);
    return constraints.length > 0
      ? where((type) => constraints.every((types) => types.has(type)))
      : undefined;
  }
}

function union<T>(sets: readonly (ReadonlySet<T> | undefined)[]): ReadonlySet<T> | undefined {
  return sets.includes(undefined) ? undefined : new Set(sets.flatMap((types) => [...(types ?? [])]));
}
