import { isObject, type Json, type JsonObject, type Path, type Sentence } from '#kernel';
import { say } from '../sentences.js';
import { listAt, mapAt } from './keywords.js';

export type Note = (path: Path, text: Sentence) => void;

const typeNames = new Map(
  Object.entries({
    string: 'string str',
    integer: 'integer int long',
    number: 'number float double',
    boolean: 'boolean bool',
    object: 'object dict',
    array: 'array list tuple set',
    null: 'null none nonetype',
    any: 'any',
  }).flatMap(([type, names]) => names.split(' ').map((name) => [name, type])),
);

/** Turns the common ways of not quite writing JSON Schema into JSON Schema, in place, with a note for each. */
export function rewriteNode(node: JsonObject, note: Note): void {
  rewriteType(node, note);
  moveEnumToItems(node, note);
  rewriteNullable(node, note);
  liftRequired(node, note);
}

function rewriteType(node: JsonObject, note: Note): void {
  if (node.type === undefined) return;
  const written = Array.isArray(node.type) ? node.type : [node.type];
  // YAML reads the bare word null in [string, null] as a value.
  const listed = Array.isArray(node.type) ? written.map((name) => name ?? 'null') : written;
  const types = listed.map((name) => (typeof name === 'string' && typeNames.get(name.toLowerCase())) || name);
  if (types.includes('any')) {
    delete node.type;
    note(['type'], say('type_any_removed'));
  } else if (types.some((type, index) => type !== written[index])) {
    const rewritten: Json = Array.isArray(node.type) ? [...new Set(types)] : (types[0] ?? null);
    note(
      ['type'],
      say('type_rewritten', { before: JSON.stringify(node.type), after: JSON.stringify(rewritten) }),
    );
    node.type = rewritten;
  }
}

function moveEnumToItems(node: JsonObject, note: Note): void {
  const values = listAt(node, 'enum');
  const items = node.items ?? {};
  if (node.type !== 'array' || values.length === 0 || values.some((value) => Array.isArray(value))) return;
  if (!isObject(items) || items.enum !== undefined) return;
  items.enum = values;
  node.items = items;
  delete node.enum;
  note(['enum'], say('enum_moved'));
}

function rewriteNullable(node: JsonObject, note: Note): void {
  if (typeof node.nullable !== 'boolean') return;
  const nullable = node.nullable;
  delete node.nullable;
  if (!nullable) return;
  note(['nullable'], say('nullable_rewritten'));

  if (node.type !== undefined) node.type = [...new Set([node.type, 'null'].flat())];
  if (Array.isArray(node.enum) && !node.enum.includes(null)) node.enum.push(null);
  const narrowing = ['$ref', 'allOf', 'anyOf', 'oneOf', 'const'].filter((key) => Object.hasOwn(node, key));
  if (narrowing.length === 0) return;
  const others = Object.fromEntries(narrowing.map((key) => [key, node[key] ?? null]));
  for (const key of narrowing) delete node[key];
  node.anyOf = [others, { type: 'null' }];
}

function liftRequired(node: JsonObject, note: Note): void {
  for (const [name, property] of Object.entries(mapAt(node, 'properties'))) {
    if (!isObject(property) || typeof property.required !== 'boolean') continue;
    if (property.required) node.required = [...new Set([...listAt(node, 'required'), name])];
    delete property.required;
    note(['properties', name, 'required'], say('required_lifted'));
  }
}
