import { holdsList, holdsMap, listAt, nodesOf, subschemasOf } from '#arguments';
import { canonicalJson, isObject, objectIn, setMember, type Json, type JsonObject, type Path } from '#kernel';
import { layoutKeywords, type Outlines } from './outline.js';

/** Changes to one node of a schema. */
export interface Patch {
  /** Undefined removes a keyword. */
  readonly keywords: Map<string, Json | undefined>;
  /** By the canonical text of their steps: what to change inside a subschema, or null to remove it. */
  readonly children: Map<string, Patches | null>;
  /** Subschemas to set, each with the schema that its references point into. An index adds to the end of a list. */
  readonly added: { steps: Path; schema: Json; from: Outlines }[];
}

/** For the nodes that describe one argument. A node that other arguments share stays as it is for those. */
export type Patches = Map<JsonObject, Patch>;

interface Definition {
  readonly name: string;
  readonly schema: Json;
  readonly from: Outlines;
  readonly patches?: Patches;
}

/** A copy of a schema with the patches applied, in which every reference points into `$defs`. */
export function writePatched(outlines: Outlines, rootPatches: Patches): JsonObject {
  const definitions: Definition[] = [];

  function refer(node: JsonObject, from: Outlines, given?: Patches): string {
    const { schema = false, path = [] } = from.targetOf(node) ?? {};
    const patches = from.of([schema]).parts.some((part) => given?.has(part)) ? given : undefined;
    let found = definitions.find((known) => known.schema === schema && known.patches === patches);
    if (!found) {
      const stem = String(path.at(-1) ?? 'root').replace(/[^\w.-]+/g, '_');
      let name = stem;
      while (definitions.some((known) => known.name === name)) name = `${name}_${definitions.length}`;
      definitions.push((found = { name, schema, from, patches }));
    }
    return `#/$defs/${found.name}`;
  }

  function copy(node: Json, from: Outlines, patches?: Patches): Json {
    if (!isObject(node)) return node;
    const patch = patches?.get(node);
    const out: JsonObject = {};
    for (const [key, value] of Object.entries(node)) {
      if (key === '$ref') out.$ref = refer(node, from, patches);
      else if (holdsList.has(key) || (key === 'items' && Array.isArray(value))) out[key] = [];
      else if (!layoutKeywords.has(key))
        setMember(out, key, holdsMap.has(key) ? { ...objectIn(value) } : value);
    }
    for (const [steps, child] of subschemasOf(node)) {
      const keyword = String(steps[0]);
      if (layoutKeywords.has(keyword)) continue;
      const inside = patch?.children.get(canonicalJson(steps));
      const sameValue = /^(all|any|one)Of$/.test(keyword) ? patches : undefined;
      put(out, steps, inside === null ? undefined : copy(child, from, inside ?? sameValue));
    }
    for (const [key, value] of patch?.keywords ?? []) put(out, [key], value);
    for (const added of patch?.added ?? []) put(out, added.steps, copy(added.schema, added.from));
    for (const key of holdsList) if (listAt(out, key).length === 0) delete out[key];
    return out;
  }

  const root = objectIn(copy(outlines.schema, outlines, rootPatches));
  // Copying one can add more.
  for (const { name, schema, from, patches } of definitions)
    put(root, ['$defs', name], copy(schema, from, patches));
  while (joinEqualDefinitions(root));
  return root;
}

/** Arguments that share a definition each got a copy. Where their edits are the same, they share one again. */
function joinEqualDefinitions(root: JsonObject): boolean {
  const definitions = objectIn(root.$defs);
  const [firstNames, moved] = [new Map<string, string>(), new Map<Json | undefined, string>()];
  for (const [name, schema] of Object.entries(definitions)) {
    const text = canonicalJson(schema);
    const first = firstNames.get(text) ?? name;
    firstNames.set(text, first);
    if (first === name) continue;
    moved.set(`#/$defs/${name}`, `#/$defs/${first}`);
    delete definitions[name];
  }
  for (const node of nodesOf(root)) put(node, ['$ref'], moved.get(node.$ref) ?? node.$ref);
  return moved.size > 0;
}

function put(node: JsonObject, [first, step]: Path, value: Json | undefined): void {
  const keyword = String(first);
  if (typeof step === 'number')
    node[keyword] = [...listAt(node, keyword), ...(value === undefined ? [] : [value])];
  else if (step !== undefined) put((node[keyword] = objectIn(node[keyword])), [step], value);
  else if (value === undefined) delete node[keyword];
  else setMember(node, keyword, value);
}
