import {
  canonicalJson,
  isObject,
  limits,
  mayFit,
  setMember,
  shorten,
  typeOf,
  writeJson,
  type Json,
  type JsonObject,
  type Path,
} from '#kernel';
import type { Aliases } from '../schema/aliases.js';
import { bounds, listAt, mapAt } from '../schema/keywords.js';
import type { Lowered } from '../schema/lower-schema.js';
import type { Shape } from '../schema/shape.js';
import { finishSchema } from './finish-schema.js';
import { firstOf, partsOf, possibleParts, propertiesOf, requiredBy, unionsOf, type Parts } from './parts.js';
import { isPlainValue, isPortablePattern, joinNotes } from './portable.js';

const kept = new Set([
  ...'type title description format deprecated writeOnly multipleOf uniqueItems'.split(' '),
  ...'minLength maxLength minItems maxItems minProperties maxProperties'.split(' '),
  ...bounds,
]);

interface Place {
  readonly node: JsonObject;
  readonly parts: Parts;
  /** In the arguments. */
  readonly path: Path;
  /** Those of the places that lead here. */
  readonly above: readonly Parts[];
  /** Only names lead here, and no union, list or map. */
  readonly direct: boolean;
}

/**
 * The schema that an MCP client is given. It is valid as 2020-12 and as draft 7, since it keeps only the keywords that
 * they share and that clients take. References are written out, `allOf` is merged, and `oneOf` becomes `anyOf`, which
 * the root may not have. Leaving a keyword out only makes it accept more.
 */
export const listSchema = (lowered: Lowered, shape: Shape, aliases: Aliases): JsonObject =>
  finishSchema(new Lister(lowered, shape).list(), aliases, {});

class Lister {
  private readonly places: Place[] = [];
  private readonly headers = new Set<string>();

  constructor(
    private readonly lowered: Lowered,
    private readonly shape: Shape,
  ) {}

  list(): JsonObject {
    const node: JsonObject = {};
    const parts = partsOf([this.lowered.root], this.lowered) ?? [];
    this.places.push({ node, parts, path: [], above: [], direct: true });
    // Breadth first, so that running out of room costs the deepest details.
    for (const place of this.places) this.describe(place);
    return node;
  }

  private describe(place: Place): void {
    const { node, parts, path, above } = place;
    for (const part of parts) for (const key in part) if (kept.has(key)) node[key] ??= part[key] ?? null;
    if (above.length === 0) node.type = 'object';
    else this.describeValues(place);

    const deeper =
      this.places.length < limits.modelSchemaNodesMax &&
      path.length < limits.modelSchemaDepthMax &&
      above.length < 2 * limits.modelSchemaDepthMax &&
      // A recursive schema is written out twice.
      above.filter(([first]) => first === parts[0]).length < 2;
    const [union] = above.length > 0 && deeper && !node.enum && !('const' in node) ? unionsOf(parts) : [];
    if (union) Object.assign(node, this.anyOf(place, union));
    const types = Array.isArray(node.type) ? node.type : [node.type];
    if (deeper && (!node.type || types.includes('object'))) this.describeProperties(place, union);
    if (deeper && (!node.type || types.includes('array'))) this.describeItems(place);

    // Clients refuse a list without items, and some providers an object without properties.
    if (types.includes('array')) node.items ??= {};
    if (types.includes('object')) node.properties ??= {};
  }

  private describeValues({ node, parts, path, direct }: Place): void {
    if (Array.isArray(node.type)) node.type = [...new Set(node.type)];
    const pattern = firstOf(parts, 'pattern');
    if (typeof pattern === 'string' && isPortablePattern(pattern)) node.pattern = pattern;
    else if (typeof pattern === 'string') addNote(node, `Must match ${pattern}`);

    // The official client drops a tool that marks anything else, or marks one header twice.
    const header = firstOf(parts, 'x-mcp-header');
    const mayMirror = direct && ['string', 'integer', 'boolean'].some((type) => type === node.type);
    if (mayMirror && typeof header === 'string' && /^[\w!#$%&'*+.^`|~-]+$/.test(header)) {
      if (!this.headers.has(header.toLowerCase())) node['x-mcp-header'] = header;
      this.headers.add(header.toLowerCase());
    }

    const name = path.findLast((step) => typeof step === 'string') ?? '';
    const isShown = (value: Json): boolean =>
      mayFit(value, limits.modelValueCharsMax) && isPlainValue(value, this.shape.at(path), name);
    const [fallback, examples, only, choices] = ['default', 'examples', 'const', 'enum'].map((key) =>
      firstOf(parts, key),
    );
    if ([fallback, examples, only, choices].every((value) => value === undefined)) return;
    if (path.some((_, index) => this.shape.at(path.slice(0, index + 1)).secret)) return;
    if (fallback !== undefined && isShown(fallback)) node.default = fallback;
    if (Array.isArray(examples) && examples.every(isShown)) node.examples = examples;
    if (only !== undefined) node.const = only;
    else if (Array.isArray(choices) && mayFit(choices, limits.modelSchemaBytesMax)) addChoices(node, choices);
  }

  private describeProperties(place: Place, union: Json[] | undefined): void {
    const { node, parts, above } = place;
    const properties: JsonObject = {};
    const own = propertiesOf(parts);
    for (const [name, schemas] of own) {
      const child = this.below(place, schemas, name, place.direct);
      if (child) setMember(properties, name, child);
    }
    // Names that only a condition declares, or a union that is not shown.
    const shown = new Set(possibleParts(union ?? [], this.lowered));
    const others = possibleParts(parts, this.lowered).filter((part) => !shown.has(part));
    const forms = above.length === 0 ? this.formsOf(parts) : [];
    const inForms = propertiesOf(forms.flat());
    for (const [name, schemas] of propertiesOf(others)) {
      const child = !own.has(name) && this.anyOf(place, inForms.has(name) ? schemas : [...schemas, {}], name);
      if (child) setMember(properties, name, child);
    }

    const [first = [], ...rest] = forms.map(requiredBy);
    const always = first.filter((name) => rest.every((names) => names.includes(name)));
    const required = new Set([...requiredBy(parts), ...always]);
    // Gemini refuses a required name that is no property.
    for (const name of [...required, ...requiredBy(forms.flat())])
      if (!Object.hasOwn(properties, name)) setMember(properties, name, {});
    if (own.size > 0 || Object.keys(properties).length > 0) node.properties = properties;
    if (required.size > 0 || firstOf(parts, 'required')) node.required = [...required];
    if (forms.length > 1) addNote(node, this.describeForms(forms));
    this.describeOtherNames(place);
  }

  private describeOtherNames(place: Place): void {
    const { node, parts } = place;
    const patterns = parts.flatMap((part) => Object.keys(mapAt(part, 'patternProperties')));
    const others = patterns.length > 0 ? true : firstOf(parts, 'additionalProperties');
    if (patterns.length > 0) addNote(node, `Takes names that match ${patterns.join(' or ')}`);
    if (others === undefined) return;
    node.additionalProperties = isObject(others) ? (this.below(place, [others], '\0') ?? false) : others;
  }

  private describeItems(place: Place): void {
    const { node, parts } = place;
    const tuple = parts.find((part) => part.prefixItems);
    if (!tuple) {
      const schemas = parts.flatMap((part) => part.items ?? []);
      if (schemas.length > 0) node.items = this.below(place, schemas, 0) ?? {};
      return;
    }
    // Clients take neither draft's form of a tuple.
    const slots = listAt(tuple, 'prefixItems');
    const rest = Number(node.maxItems) <= slots.length ? false : (tuple.items ?? true);
    node.items = rest === true ? {} : (this.anyOf(place, [...slots, rest], 0) ?? {});
    const types = slots.map((slot) => firstOf(partsOf([slot], this.lowered) ?? [], 'type') ?? 'any');
    addNote(node, `In order: ${types.map((type) => [type].flat().map(String).join(' or ')).join(', ')}.`);
  }

  /** The branches of the root's union that an object can take. */
  private formsOf(parts: Parts): Parts[] {
    const [union = []] = unionsOf(parts);
    return union
      .map((branch) => partsOf([branch], this.lowered))
      .filter((form) => form !== undefined)
      .filter((form) => [firstOf(form, 'type') ?? 'object'].flat().includes('object'));
  }

  private describeForms(forms: readonly Parts[]): string | undefined {
    const texts = forms.map((form) => {
      const properties = propertiesOf(form);
      const needs = requiredBy(form).map((name) => {
        const parts = partsOf(properties.get(name) ?? [], this.lowered) ?? [];
        const [only, ...more] = [firstOf(parts, 'const') ?? firstOf(parts, 'enum') ?? []].flat();
        const isTag = only !== undefined && more.length === 0 && !this.shape.child(name).secret;
        return isTag ? `${name} = ${shorten(writeJson(only), 100)}` : name;
      });
      return needs.join(', ');
    });
    const different = [...new Set(texts)];
    return different.length > 1 && !different.includes('')
      ? `Give one of these sets: ${different.join('; ')}.`
      : undefined;
  }

  /** A schema that takes what any of `branches` does. Undefined where that is nothing. */
  private anyOf(place: Place, branches: readonly Json[], step?: string | number): JsonObject | undefined {
    const different = new Map(branches.map((branch) => [canonicalJson(branch), branch]));
    const anyOf = [...different.values()].map((branch) => this.below(place, [branch], step)).filter(isObject);
    // Without a step it joins the place's own keywords, which a sole branch could overwrite.
    return anyOf.length > 1 || (anyOf.length > 0 && step === undefined) ? { anyOf } : anyOf[0];
  }

  /** An empty node that is described when its turn comes. Undefined where no value fits. */
  private below(
    outer: Place,
    schemas: readonly Json[],
    step?: string | number,
    direct = false,
  ): JsonObject | undefined {
    const parts = partsOf(schemas, this.lowered);
    if (!parts) return undefined;
    const path = step === undefined ? outer.path : [...outer.path, step];
    const place = { node: {}, parts, path, above: [...outer.above, outer.parts], direct };
    this.places.push(place);
    return place.node;
  }
}

function addNote(node: JsonObject, note: string | undefined): void {
  if (note) node.description = joinNotes(node.description, note);
}

/** Cursor passes `enum` on to Gemini, which takes only strings that are not empty. */
function addChoices(node: JsonObject, choices: readonly Json[]): void {
  const different = [...new Map(choices.map((choice) => [canonicalJson(choice), choice])).values()];
  const [type, ...otherTypes] = new Set(different.map(typeOf));
  if (type && otherTypes.length === 0) node.type ??= type;
  if (different.every((choice) => choice === null || (typeof choice === 'string' && choice !== '')))
    node.enum = different;
  else addNote(node, `One of: ${different.map(writeJson).join(', ')}.`);
}
