import {
  isObject,
  limits,
  objectIn,
  problemAt,
  shorten,
  textIn,
  writeJson,
  type Json,
  type JsonObject,
  type Path,
  type Problem,
} from '#kernel';
import { formatExamples } from '../schema/formats.js';
import { takesNothing } from '../schema/read-only.js';
import type { Shape } from '../schema/shape.js';
import { describeTypeOf, describeTypes } from '../schema/types.js';
import type { ErrorObject } from '../schema/validator.js';
import { locate } from './locate.js';

/** Says what each bad argument should be. It quotes the schema and never a value, which could be a secret. */
export function explainErrors(errors: readonly ErrorObject[], args: JsonObject, root: Shape): Problem[] {
  const problems = new Map<string, Problem>();
  for (const error of errors.slice(0, limits.repairsMax)) {
    const place = locate(args, error.instancePath);
    const problem = place && explain(error, place.path, place.value, root.at(place.path));
    if (problem) problems.set(`${problem.path} ${problem.message}`, problem);
    if (problems.size > 4 * limits.problemsShownMax) break;
  }
  // A union's own complaint helps only where none of its branches said more.
  const specific = [...problems.values()].filter(({ message }) => message !== fitsNoForm);
  return specific.length > 0 ? specific : [...problems.values()];
}

const notAllowed = 'is not allowed by the schema';
const fitsNoForm = 'fits none of the forms that the schema allows';

export const cannotBeSet = 'cannot be set; leave it out';

export const unknownArgument = (path: Path, { offered }: Shape): Problem =>
  problemAt(
    path,
    `is not a known argument; leave it out${offered.length > 0 ? ` (known: ${shorten(offered.join(', '), 400)})` : ''}`,
  );

function explain(error: ErrorObject, path: Path, value: Json, shape: Shape): Problem | undefined {
  const params: Record<string, unknown> = error.params;
  const name =
    params.missingProperty ?? params.additionalProperty ?? params.unevaluatedProperty ?? error.propertyName;
  if (typeof name === 'string') {
    if (error.propertyName !== undefined) return problemAt([...path, name], 'is not an allowed name');
    if (params.missingProperty === undefined) return unknownArgument([...path, name], shape);
    const when = typeof params.property === 'string' ? ` when ${params.property} is given` : '';
    const wanted = expectation(shape.child(name));
    return problemAt([...path, name], `is required${when}${wanted ? `, and must be ${wanted}` : ''}`);
  }
  if (shape.types?.size && !shape.allowsTypeOf(value)) {
    const fraction = shape.types.has('integer') && describeTypeOf(value) === 'a number';
    return problemAt(
      path,
      `must be ${expectation(shape)}, not ${fraction ? 'a fraction' : describeTypeOf(value)}`,
    );
  }
  const message = requirement(error, shape);
  return message === undefined ? undefined : problemAt(path, message);
}

function expectation(shape: Shape): string {
  if (shape.choices.length > 0) return `one of ${listChoices(shape.choices)}`;
  return shape.types ? describeTypes(shape.types) : '';
}

/** Thousands of errors can quote one long list. */
const listed = new WeakMap<readonly Json[], string>();

function listChoices(choices: readonly Json[]): string {
  const text = listed.get(choices) ?? shorten([...new Set(choices.map(writeJson))].join(', '), 600);
  listed.set(choices, text);
  return text;
}

function requirement(error: ErrorObject, shape: Shape): string | undefined {
  const operand = error.schema as Json;
  const text = isObject(operand) || Array.isArray(operand) ? '' : writeJson(operand);
  switch (error.keyword) {
    case 'enum':
    case 'const':
      return `must be one of ${listChoices(shape.choices.length > 0 ? shape.choices : [operand].flat())}`;
    case 'format':
      return `must be in the format ${text}, as in ${formatExamples[text.slice(1, -1)] ?? ''}`;
    case 'pattern':
      return `must match the pattern ${text}`;
    case 'items':
    case 'unevaluatedItems':
      return `must have at most ${String(error.params.limit)} items`;
    case 'oneOf':
      return error.params.passingSchemas
        ? 'fits more than one of the forms that the schema allows; use exactly one'
        : fitsNoForm;
    case 'anyOf':
    case 'type':
    case 'if':
      return fitsNoForm;
    case 'not':
      if (takesNothing({ not: operand })) return cannotBeSet;
      return [notAllowed, textIn(objectIn(operand).description)].filter(Boolean).join('. ');
    case 'propertyNames':
      return undefined;
    default:
      return (requirements[error.keyword] ?? notAllowed).replace('#', text);
  }
}

const requirements: Readonly<Record<string, string>> = {
  minimum: 'must be at least #',
  maximum: 'must be at most #',
  exclusiveMinimum: 'must be above #',
  exclusiveMaximum: 'must be below #',
  multipleOf: 'must be a multiple of #',
  minLength: 'must have at least # characters',
  maxLength: 'must have at most # characters',
  minItems: 'must have at least # items',
  maxItems: 'must have at most # items',
  minProperties: 'must have at least # properties',
  maxProperties: 'must have at most # properties',
  uniqueItems: 'must not repeat an item',
  contains: 'does not contain the items that the schema asks for',
};
