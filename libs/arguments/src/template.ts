import type { Workflow } from '#contracts';
import { isObject, member, setMember, type Json, type JsonObject, type Path } from '#kernel';

/** `{ from }` in a workflow's definition. */
export interface Reference {
  /** Its place in the template. */
  readonly at: Path;
  /** Starts with `input` or `steps`. */
  readonly from: readonly string[];
  /** It is left out where its value is missing. */
  readonly optional: boolean;
}

/** Any other object with a `from`, such as a route or a range, is data. */
export const isReference = (value: Json): value is JsonObject & { from: string } =>
  isObject(value) && typeof value.from === 'string' && /^(input|steps)(\.|$)/.test(value.from);

const referenceAt = (at: Path, { from, optional }: JsonObject & { from: string }): Reference => ({
  at,
  from: from.split('.'),
  optional: optional === true,
});

/** Each object in the template, outermost first. What is inside a reference is not looked at. */
export function* objectsOfTemplate(template: Json, at: Path = []): Generator<[Path, JsonObject]> {
  if (isObject(template)) yield [at, template];
  const members = Array.isArray(template)
    ? template.entries()
    : isObject(template) && !isReference(template)
      ? Object.entries(template)
      : [];
  for (const [step, item] of members) yield* objectsOfTemplate(item, [...at, step]);
}

export const referencesIn = (template: Json): Reference[] =>
  [...objectsOfTemplate(template)].flatMap(([at, object]) =>
    isReference(object) ? referenceAt(at, object) : [],
  );

/** Only the template is searched, and never a value that goes into it, so data that looks like a reference stays data. */
export function fillTemplate(
  template: Json,
  valueOf: (reference: Reference) => Json | undefined,
  at: Path = [],
): Json | undefined {
  if (isReference(template)) return valueOf(referenceAt(at, template));
  if (Array.isArray(template))
    return template
      .map((item, index) => fillTemplate(item, valueOf, [...at, index]))
      .filter((item) => item !== undefined);
  if (!isObject(template)) return template;
  const filled: JsonObject = {};
  for (const [key, item] of Object.entries(template)) {
    const value = fillTemplate(item, valueOf, [...at, key]);
    if (value !== undefined) setMember(filled, key, value);
  }
  return filled;
}

export function valueAt(root: Json, path: readonly string[]): Json | undefined {
  return path.reduce<Json | undefined>((value, step) => {
    if (Array.isArray(value)) return /^\d+$/.test(step) ? value[Number(step)] : undefined;
    return isObject(value) ? member(value, step) : undefined;
  }, root);
}

export const outputOf = ({ steps, output }: Workflow): Json =>
  output === undefined ? Object.fromEntries(steps.map(({ id }) => [id, { from: `steps.${id}` }])) : output;
