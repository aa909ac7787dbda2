import {
  isNumber,
  isObject,
  jsonBytes,
  limits,
  mayFit,
  objectsIn,
  shorten,
  textIn,
  type Json,
  type JsonObject,
} from '#kernel';
import type { Aliases } from '../schema/aliases.js';
import { bounds, counts, listAt, mapAt } from '../schema/keywords.js';
import { joinNotes } from './portable.js';

/** One subschema of a shown schema. */
interface Place {
  readonly node: JsonObject;
  readonly depth: number;
  /** What stays of its description when that is cut. */
  readonly label?: string;
  readonly required?: boolean;
  /** Takes it out of its parent, which then accepts anything there. Returns about the bytes that this saves. */
  readonly remove?: () => number;
}

const { modelSchemaBytesMax: bytesMax } = limits;
const numbers = [...bounds, ...counts, 'multipleOf', 'default', 'const'];
const cutNote = 'The deepest details are left out here. The tool still takes them.';

/**
 * The last step for every schema that a model is shown, in place: safe names, and a bounded size. A cut only ever makes
 * it accept more. `anyItem` stands for the items of a list once they are cut.
 */
export function finishSchema(root: JsonObject, aliases: Aliases, anyItem: JsonObject): JsonObject {
  const places: Place[] = [{ node: root, depth: 0 }];
  for (const place of places) {
    tidy(place, aliases);
    for (const child of childrenOf(place, aliases, anyItem)) places.push(child);
  }
  if (fits(root)) return root;

  for (const { node } of places) dropLongValues(node);
  let bytes = jsonBytes(root);
  for (const saved of cuts(root, places)) {
    bytes -= saved;
    if (bytes <= bytesMax && (bytes = jsonBytes(root)) <= bytesMax) break;
  }
  return root;
}

const fits = (root: JsonObject): boolean => mayFit(root, bytesMax) && jsonBytes(root) <= bytesMax;

function tidy({ node, label }: Place, aliases: Aliases): void {
  if (label) node.description = joinNotes(label, node.description);
  for (const [key, value] of Object.entries(node)) {
    // Providers refuse half of a surrogate pair, and a number that a client has rounded past 64 bits.
    if (key === 'description' || key === 'title') node[key] = textIn(value).toWellFormed();
    else if (numbers.includes(key) && isExtreme(value)) delete node[key];
    // An object among the choices would have to spell its names as aliases.
    else if ((key === 'enum' || key === 'const') && !aliases.isEmpty && holdsObject(value)) delete node[key];
  }
}

const holdsObject = (value: Json): boolean =>
  Array.isArray(value) ? value.some(holdsObject) : isObject(value);

const isExtreme = (value: Json): boolean =>
  isNumber(value) &&
  (Math.abs(Number(value)) > Number.MAX_SAFE_INTEGER || (value !== 0 && Number(value) === 0));

/** Also gives the node's properties their aliases. */
function childrenOf({ node, depth }: Place, aliases: Aliases, anyItem: JsonObject): Place[] {
  const replacing = (key: string, child: JsonObject, instead?: Json): Place => ({
    node: child,
    depth: depth + 1,
    remove() {
      const saved = jsonBytes({ [key]: node[key] });
      if (instead === undefined) delete node[key];
      else node[key] = instead;
      return saved;
    },
  });
  const { items, additionalProperties, anyOf } = node;
  return [
    ...propertiesOf(node, depth + 1, aliases),
    ...(isObject(items) && items !== anyItem ? [replacing('items', items, anyItem)] : []),
    ...objectsIn([additionalProperties ?? null]).map((child) =>
      replacing('additionalProperties', child, true),
    ),
    ...objectsIn(anyOf).map((branch) => replacing('anyOf', branch)),
  ];
}

function propertiesOf(node: JsonObject, depth: number, aliases: Aliases): Place[] {
  if (!isObject(node.properties)) return [];
  const required = new Set(listAt(node, 'required').map(String));
  const named = Object.entries(node.properties).map(([name, child]) => ({
    name,
    shown: aliases.shownAs(name),
    child: child as JsonObject,
  }));
  if (!aliases.isEmpty) {
    node.properties = Object.fromEntries(named.map(({ shown, child }) => [shown, child]));
    if (node.required) node.required = [...required].map((name) => aliases.shownAs(name));
  }
  return named.map(({ name, shown, child }) => ({
    node: child,
    depth,
    label: shown === name ? undefined : `Real name: "${shorten(name, limits.modelDescriptionCharsMin)}".`,
    required: required.has(name),
    remove() {
      delete mapAt(node, 'properties')[shown];
      if (required.has(name)) node.required = listAt(node, 'required').filter((other) => other !== shown);
      node.additionalProperties = true;
      return jsonBytes({ [shown]: child }) + (required.has(name) ? jsonBytes([shown]) : 0);
    },
  }));
}

/** So that one long list of choices does not cost every description. */
function dropLongValues(node: JsonObject): void {
  for (const key of ['enum', 'const', 'default', 'examples', 'title', 'format', 'x-mcp-header'])
    if (!mayFit(node[key] ?? null, limits.modelValueCharsMax)) delete node[key];
  if (node.description) node.description = shorten(textIn(node.description), limits.modelValueCharsMax);
}

/** Makes one cut at each step, the least harmful first, and gives about the bytes that it saved. */
function* cuts(root: JsonObject, places: readonly Place[]): Generator<number> {
  yield 0;
  const deepestFirst = places
    .toReversed()
    .sort((a, b) => b.depth - a.depth || Number(a.required ?? false) - Number(b.required ?? false));
  const [inner, outer] = [
    deepestFirst.filter(({ depth }) => depth > 1),
    deepestFirst.filter(({ depth }) => depth <= 1),
  ];
  for (const { node, label } of inner) yield describeAs(node, label);
  for (const { node } of outer)
    yield describeAs(node, shorten(textIn(node.description), limits.modelDescriptionCharsMin));
  if (inner.length > 0) yield describeAs(root, joinNotes(root.description, cutNote));
  for (const { remove } of inner) yield remove?.() ?? 0;
  for (const { node, label } of outer) yield describeAs(node, label);
  yield describeAs(root, cutNote);
  for (const { remove } of outer) yield remove?.() ?? 0;
}

/** Replaces all that only explains a node. */
function describeAs(node: JsonObject, text: string | undefined): number {
  const { description, title, examples } = node;
  for (const key of ['description', 'title', 'examples']) delete node[key];
  if (text) node.description = text;
  return jsonBytes({ description, title, examples }) - jsonBytes({ description: node.description });
}
