import { foldCase, isObject, member, type Json, type JsonObject, type Path } from '#kernel';
import { compilePattern } from '../pattern.js';
import { describingSubschemas, listAt, mapAt } from './keywords.js';
import { targetOf, type Lowered } from './lower-schema.js';
import { hasType, schemaTypes, type SchemaType } from './types.js';

/** Undefined where the schema states none. */
type Types = ReadonlySet<SchemaType> | undefined;

/** What a schema says of one place in the arguments, over all its references and branches. */
export class Shape {
  readonly types: Types;
  /** Names under `properties` or `required`. */
  readonly declared: ReadonlySet<string>;
  readonly required: ReadonlySet<string>;
  readonly secret: boolean;
  private readonly listed: ReadonlySet<string>;
  private readonly byFoldedName: ReadonlyMap<string, string>;
  private readonly children = new Map<string | number, Shape>();
  private readonly tupleLength: number;

  constructor(
    private readonly shapes: Shapes,
    private readonly nodes: readonly JsonObject[],
    types: Types,
  ) {
    const names = (key: string): string[] =>
      nodes.flatMap((node) => listAt(node, key)).filter((name) => typeof name === 'string');
    this.types = types;
    this.required = new Set(names('required'));
    this.listed = new Set(nodes.flatMap((node) => Object.keys(mapAt(node, 'properties'))));
    this.declared = new Set([...this.listed, ...this.required]);
    this.byFoldedName = new Map([...this.declared].map((name) => [foldCase(name), name]));
    this.secret = nodes.some((node) => node.writeOnly === true || node.format === 'password');
    this.tupleLength = Math.max(0, ...nodes.map((node) => listAt(node, 'prefixItems').length));
  }

  /** The schema says nothing of this place or of anything below it. */
  get blank(): boolean {
    return this.nodes.length === 0;
  }

  /** The first value of an annotation such as `description`. */
  annotation(keyword: string): Json | undefined {
    return this.nodes.find((node) => node[keyword] !== undefined)?.[keyword];
  }

  get choices(): Json[] {
    return this.nodes.flatMap((node) => (node.const === undefined ? listAt(node, 'enum') : [node.const]));
  }

  allowsTypeOf(value: Json): boolean {
    return this.types === undefined || [...this.types].some((type) => hasType(value, type));
  }

  /** Whether `name` is declared, or the schema lists no properties, or it explicitly allows more. */
  admits(name: string): boolean {
    if (this.declared.has(name) || this.listed.size === 0) return true;
    return this.nodes.some((node) => this.undeclaredSchemas(node, name).some(Boolean));
  }

  /** The declared name that `name` differs from only in case. */
  miscased(name: string): string | undefined {
    return this.declared.has(name) ? undefined : this.byFoldedName.get(foldCase(name));
  }

  child(step: string | number): Shape {
    if (this.blank) return this;
    const key = typeof step === 'number' ? Math.min(step, this.tupleLength) : step;
    const child =
      this.children.get(key) ?? this.shapes.of(this.nodes.flatMap((node) => this.schemasAt(node, key)));
    // Callers choose the undeclared names, so keeping those would grow without bound.
    if (typeof key === 'number' || this.declared.has(key)) this.children.set(key, child);
    return child;
  }

  at(path: Path): Shape {
    return path.reduce<Shape>((shape, step) => shape.child(step), this);
  }

  private schemasAt(node: JsonObject, step: string | number): (Json | undefined)[] {
    if (typeof step === 'number')
      return [listAt(node, 'prefixItems')[step] ?? node.items ?? node.unevaluatedItems];
    const property = member(mapAt(node, 'properties'), step);
    return property === undefined
      ? this.undeclaredSchemas(node, step)
      : [property, ...this.shapes.byPattern(node, step)];
  }

  private undeclaredSchemas(node: JsonObject, name: string): (Json | undefined)[] {
    const matched = this.shapes.byPattern(node, name);
    if (matched.length > 0) return matched;
    return [node.additionalProperties ?? (this.listed.has(name) ? undefined : node.unevaluatedProperties)];
  }
}

/** Makes the shapes of one schema, each once, so that a recursive schema has finitely many. */
export class Shapes {
  readonly root: Shape;
  private readonly ids = new Map<JsonObject, number>();
  private readonly made = new Map<string, Shape>();
  private readonly patterns = new Map<string, ReturnType<typeof compilePattern>>();

  constructor(private readonly lowered: Lowered) {
    this.root = this.of([lowered.root]);
  }

  of(schemas: readonly (Json | undefined)[]): Shape {
    const entries = [...new Set(schemas.filter(isObject))];
    for (const entry of entries) this.ids.set(entry, this.ids.get(entry) ?? this.ids.size);
    const key = entries.map((entry) => this.ids.get(entry)).join();
    const known = this.made.get(key);
    if (known) return known;

    const nodes = new Set(entries);
    for (const node of nodes) {
      for (const part of [...describingSubschemas(node), targetOf(node, this.lowered)])
        if (isObject(part)) nodes.add(part);
    }
    const stated = entries.map((entry) => this.typesOf(entry)).filter((types) => types !== undefined);
    const shape = new Shape(this, [...nodes], stated.length > 0 ? union(stated) : undefined);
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

  private typesOf(node: Json | undefined): Types {
    if (!isObject(node)) return node === false ? new Set() : undefined;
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

function union(sets: readonly Types[]): Types {
  return sets.includes(undefined) ? undefined : new Set(sets.flatMap((types) => [...(types ?? [])]));
}
