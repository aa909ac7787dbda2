import { isObject, member, stepsOfPointer, textIn, type Json, type JsonObject, type Path } from '#kernel';
import { subschemasOf } from './keywords.js';

export interface Target {
  readonly schema: Json;
  readonly path: Path;
}

/** What a subschema inherits from the nearest one that has an `$id`. */
export interface Resource {
  readonly base: string;
  /** The `$schema` that it is written in. */
  readonly dialect: string;
  /** By name. A `$recursiveAnchor` has the empty name. */
  readonly dynamicAnchors: Map<string, JsonObject>;
}

const rootBase = 'https://schema.invalid/root';

/** Resolves references inside one schema. Nothing is ever fetched. */
export class References {
  private readonly resources = new Map<JsonObject, Resource>();
  private readonly targets = new Map<string, Target>();
  private readonly anchorCounts = new Map<string, number>();
  private readonly outermost: Resource;

  constructor(root: JsonObject) {
    this.targets.set(rootBase, { schema: root, path: [] });
    const outside = { base: rootBase, dialect: '', dynamicAnchors: new Map() };
    this.index(root, outside, []);
    this.outermost = this.resources.get(root) ?? outside;
  }

  resourceOf(node: JsonObject): Resource {
    return this.resources.get(node) ?? this.outermost;
  }

  /** Whether several resources have this dynamic anchor, so that its meaning depends on the way to it. */
  isContested(name: string): boolean {
    return (this.anchorCounts.get(name) ?? 0) > 1;
  }

  resolve(from: JsonObject, reference: string): Target | undefined {
    const [resource, fragment] = split(reference, this.resourceOf(from).base);
    if (fragment && !fragment.startsWith('/')) return this.targets.get(`${resource}#${fragment}`);
    let target = this.targets.get(resource);
    for (const token of stepsOfPointer(fragment)) target = target && step(target, token);
    return target;
  }

  /** The name of the dynamic anchor that a reference starts at. Undefined where it is a plain reference. */
  dynamicName(from: JsonObject, keyword: string, target: Json): string | undefined {
    if (keyword === '$ref' || !isObject(target)) return undefined;
    const [, fragment] = split(textIn(from[keyword]), this.resourceOf(from).base);
    if ((keyword === '$recursiveRef') !== (fragment === '')) return undefined;
    return this.resourceOf(target).dynamicAnchors.get(fragment) === target ? fragment : undefined;
  }

  private index(node: Json, outer: Resource, path: Path): void {
    if (!isObject(node)) return;
    const target = { schema: node, path };
    const id = node.$id ?? node.id;
    const [address, fragment] = typeof id === 'string' ? split(id, outer.base) : [outer.base, ''];
    const base = address || outer.base;
    const starts = base !== outer.base || path.length === 0;
    const resource: Resource = starts
      ? { base, dialect: textIn(node.$schema) || outer.dialect, dynamicAnchors: new Map() }
      : outer;
    this.resources.set(node, resource);
    if (!this.targets.has(base)) this.targets.set(base, target);
    for (const anchor of [fragment, node.$anchor, node.$dynamicAnchor]) {
      if (typeof anchor === 'string' && anchor) this.targets.set(`${base}#${anchor}`, target);
    }
    for (const name of [node.$dynamicAnchor || undefined, starts && node.$recursiveAnchor === true && '']) {
      if (typeof name !== 'string') continue;
      resource.dynamicAnchors.set(name, node);
      this.anchorCounts.set(name, (this.anchorCounts.get(name) ?? 0) + 1);
    }
    for (const [steps, child] of subschemasOf(node)) this.index(child, resource, [...path, ...steps]);
  }
}

function step({ schema, path }: Target, token: string): Target | undefined {
  const key = Array.isArray(schema) ? Number(token) : token;
  const next = Array.isArray(schema)
    ? schema[Number(token)]
    : isObject(schema)
      ? member(schema, token)
      : undefined;
  return next === undefined ? undefined : { schema: next, path: [...path, key] };
}

function split(reference: string, base: string): [resource: string, fragment: string] {
  try {
    const url = new URL(reference, base);
    return [url.href.split('#')[0] ?? '', decodeURIComponent(url.hash.slice(1))];
  } catch {
    return ['', ''];
  }
}
