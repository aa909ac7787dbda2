import { isObject, member, stepsOfPointer, type Json, type JsonObject, type Path } from '#kernel';
import { subschemasOf } from './keywords.js';

export interface Target {
  readonly schema: Json;
  readonly path: Path;
}

const rootBase = 'https://schema.invalid/root';

/** Resolves references inside one schema. Nothing is ever fetched. */
export class References {
  private readonly bases = new Map<JsonObject, string>();
  private readonly targets = new Map<string, Target>();

  constructor(private readonly root: JsonObject) {}

  resolve(from: JsonObject, reference: string): Target | undefined {
    // Most schemas have no reference, and need no index.
    if (this.targets.size === 0) {
      this.targets.set(rootBase, { schema: this.root, path: [] });
      this.index(this.root, rootBase, []);
    }

    const [resource, fragment] = split(
      reference,
      this.bases.get(from) ?? this.bases.get(this.root) ?? rootBase,
    );
    if (fragment && !fragment.startsWith('/')) return this.targets.get(`${resource}#${fragment}`);
    let target = this.targets.get(resource);
    for (const token of stepsOfPointer(fragment)) target = target && step(target, token);
    return target;
  }

  private index(node: Json, outerBase: string, path: Path): void {
    if (!isObject(node)) return;
    const target = { schema: node, path };
    const id = node.$id ?? node.id;
    const [resource, fragment] = typeof id === 'string' ? split(id, outerBase) : [outerBase, ''];
    const base = resource || outerBase;
    this.bases.set(node, base);
    if (!this.targets.has(base)) this.targets.set(base, target);
    for (const anchor of [fragment, node.$anchor, node.$dynamicAnchor]) {
      if (typeof anchor === 'string' && anchor) this.targets.set(`${base}#${anchor}`, target);
    }
    for (const [steps, child] of subschemasOf(node)) this.index(child, base, [...path, ...steps]);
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
