import { canonicalJson, foldCase, member, type Json, type JsonObject, type Path } from '#kernel';
import { isSecret, listAt, mapAt } from './keywords.js';
import { takesNothing } from './read-only.js';
import { hasType, type SchemaType } from './types.js';

/** What a shape asks of the schema that it is part of. */
interface ShapeSource {
  readonly hasSecret: boolean;
  of(schemas: readonly (Json | undefined)[]): Shape;
  byPattern(node: JsonObject, name: string): Json[];
}

/** Undefined where the schema states none. */
export type Types = ReadonlySet<SchemaType> | undefined;

/** What a schema says of one place in the arguments, over all its references and branches. */
export class Shape {
  /** Names under `properties` or `required`. */
  readonly declared: ReadonlySet<string>;
  /** Whichever branch is taken. */
  readonly required: ReadonlySet<string>;
  readonly secret: boolean;
  /** The nodes that have each name under `properties`. */
  private readonly listed = new Map<string, JsonObject[]>();
  /** The nodes that can describe a name which they do not list. */
  private readonly open: readonly JsonObject[];
  private allChoices?: readonly Json[];
  private foldedChoices?: Map<string, string[]>;
  private readonly byFoldedName: ReadonlyMap<string, string>;
  private readonly children = new Map<string | number, Shape>();
  private undescribed?: Shape;
  readonly tupleLength: number;

  constructor(
    private readonly shapes: ShapeSource,
    private readonly nodes: readonly JsonObject[],
    /** For each schema that this place may have, the nodes that then apply. */
    private readonly certain: readonly (readonly JsonObject[])[],
    /** The only values that pass, by their canonical text, where there is such a list. */
    readonly onlyValues: () => ReadonlySet<string> | undefined,
    readonly types: Types,
    /** Whether a keyword applies whichever branch is taken. */
    readonly alwaysHas: (keyword: string) => boolean,
  ) {
    const requiredBy = (some: readonly JsonObject[]): string[] =>
      some.flatMap((node) => listAt(node, 'required')).filter((name) => typeof name === 'string');
    const [first = [], ...others] = certain.map(requiredBy);
    this.required = new Set(first.filter((name) => others.every((names) => names.includes(name))));
    for (const node of nodes)
      for (const name of Object.keys(mapAt(node, 'properties'))) addTo(this.listed, name, node);
    this.open = nodes.filter(
      (node) => node.patternProperties || node.additionalProperties || node.unevaluatedProperties,
    );
    this.declared = new Set([...this.listed.keys(), ...requiredBy(nodes)]);
    this.byFoldedName = new Map([...this.declared].map((name) => [foldCase(name), name]));
    this.secret = nodes.some(isSecret);
    this.tupleLength = Math.max(0, ...nodes.map((node) => listAt(node, 'prefixItems').length));
  }

  /** The schema says nothing of this place or of anything below it. */
  get blank(): boolean {
    return this.nodes.length === 0;
  }

  /** It is an object or a list, in a schema that has a secret somewhere. */
  get mayHoldSecret(): boolean {
    return this.shapes.hasSecret && (this.types?.has('object') === true || this.types?.has('array') === true);
  }

  /** The first value of an annotation such as `description`. */
  annotation(keyword: string): Json | undefined {
    return this.nodes.find((node) => node[keyword] !== undefined)?.[keyword];
  }

  get choices(): readonly Json[] {
    if (this.allChoices) return this.allChoices;
    const only = this.onlyValues();
    return (this.allChoices = this.nodes
      .flatMap((node) => (node.const === undefined ? listAt(node, 'enum') : [node.const]))
      .filter((value) => only?.has(canonicalJson(value)) ?? true));
  }

  /** The choices that are `text` in some letter case. */
  choicesLike(text: string): readonly string[] {
    if (!this.foldedChoices) {
      this.foldedChoices = new Map();
      for (const choice of this.choices)
        if (typeof choice === 'string') addTo(this.foldedChoices, foldCase(choice), choice);
    }
    return this.foldedChoices.get(foldCase(text.trim())) ?? [];
  }

  /** Every value that a keyword has here, over all branches. */
  valuesOf(keyword: string): Json[] {
    return this.nodes.flatMap((node) => (node[keyword] === undefined ? [] : [node[keyword]]));
  }

  /** Whether `name` is declared only to be refused, whichever branch is taken. */
  forbids(name: string): boolean {
    const schemasIn = (nodes: readonly JsonObject[]): Json[] =>
      nodes.flatMap((node) => member(mapAt(node, 'properties'), name) ?? []);
    return (
      this.listed.has(name) &&
      (this.certain.every((nodes) => schemasIn(nodes).some(takesNothing)) ||
        schemasIn(this.listed.get(name) ?? []).every(takesNothing))
    );
  }

  /** The declared names that a caller may use. */
  get offered(): string[] {
    return [...this.declared].filter((name) => !this.forbids(name));
  }

  allowsTypeOf(value: Json): boolean {
    return this.types === undefined || [...this.types].some((type) => hasType(value, type));
  }

  /** Whether `name` is declared, or the schema lists no properties, or it explicitly allows more. */
  admits(name: string): boolean {
    if (this.declared.has(name) || this.listed.size === 0) return true;
    return this.open.some((node) => this.undeclaredSchemas(node, name).some(Boolean));
  }

  /** The declared name that `name` differs from only in case. */
  miscased(name: string): string | undefined {
    return this.declared.size === 0 || this.declared.has(name)
      ? undefined
      : this.byFoldedName.get(foldCase(name));
  }

  child(step: string | number): Shape {
    if (this.blank) return this;
    const key = typeof step === 'number' ? Math.min(step, this.tupleLength) : step;
    const known = this.children.get(key);
    if (known) return known;
    if (typeof key === 'string' && this.open.length === 0 && !this.listed.has(key))
      return (this.undescribed ??= this.shapes.of([]));
    const nodes =
      typeof key === 'number' ? this.nodes : [...new Set([...(this.listed.get(key) ?? []), ...this.open])];
    const child = this.shapes.of(nodes.flatMap((node) => this.schemasAt(node, key)));
    // Callers choose the undeclared names, so keeping those would grow without bound.
    if (typeof key === 'number' || this.declared.has(key)) this.children.set(key, child);
    return child;
  }

  /** Any item of a list, whatever its place. */
  get items(): Shape {
    return this.shapes.of(this.nodes.flatMap((node) => [...listAt(node, 'prefixItems'), node.items]));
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

function addTo<T>(lists: Map<string, T[]>, key: string, item: T): void {
  const list = lists.get(key);
  if (list) list.push(item);
  else lists.set(key, [item]);
}
