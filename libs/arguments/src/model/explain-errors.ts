import {
  isNumber,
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
  type Sentence,
} from '#kernel';
import { formatExamples } from '../schema/formats.js';
import { takesNothing } from '../schema/read-only.js';
import type { Shape } from '../schema/shape.js';
import { describeTypeOf, describeTypes } from '../schema/types.js';
import type { ErrorObject } from '../schema/validator.js';
import { say } from '../sentences.js';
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
  const specific = [...problems.values()].filter(({ message }) => message !== fitsNoForm.message);
  return specific.length > 0 ? specific : [...problems.values()];
}

const notAllowed = say('argument_not_allowed');
const fitsNoForm = say('fits_no_form');

export const cannotBeSet = say('cannot_be_set');

export function unknownArgument(path: Path, { offered }: Shape): Problem {
  const problem = say('unknown_argument');
  const names = shorten(offered.join(', '), 400);
  return problemAt(path, offered.length > 0 ? say('known_arguments', { problem, names }) : problem);
}

function explain(error: ErrorObject, path: Path, value: Json, shape: Shape): Problem | undefined {
  const params: Record<string, unknown> = error.params;
  const name =
    params.missingProperty ?? params.additionalProperty ?? params.unevaluatedProperty ?? error.propertyName;
  if (typeof name === 'string') {
    if (error.propertyName !== undefined) return problemAt([...path, name], say('name_not_allowed'));
    if (params.missingProperty === undefined) return unknownArgument([...path, name], shape);
    const other = params.property;
    const problem =
      typeof other === 'string' ? say('argument_required_with', { other }) : say('argument_required');
    const wanted = expectation(shape.child(name));
    return problemAt([...path, name], wanted.message ? say('and_must_be', { problem, wanted }) : problem);
  }
  if (shape.types?.size && !shape.allowsTypeOf(value)) {
    const given =
      shape.types.has('integer') && isNumber(value) ? say('type_fraction') : describeTypeOf(value);
    return problemAt(path, say('argument_wrong_type', { wanted: expectation(shape), given }));
  }
  const message = requirement(error, shape);
  return message === undefined ? undefined : problemAt(path, message);
}

/** Its message is empty where the schema names no type. */
function expectation(shape: Shape): Sentence {
  if (shape.choices.length > 0) return say('one_of_values', { values: listChoices(shape.choices) });
  return describeTypes(shape.types ?? new Set());
}

/** Thousands of errors can quote one long list. */
const listed = new WeakMap<readonly Json[], string>();

function listChoices(choices: readonly Json[]): string {
  const text = listed.get(choices) ?? shorten([...new Set(choices.map(writeJson))].join(', '), 600);
  listed.set(choices, text);
  return text;
}

function requirement(error: ErrorObject, shape: Shape): Sentence | undefined {
  const operand = error.schema as Json;
  const text = isObject(operand) || Array.isArray(operand) ? '' : writeJson(operand);
  switch (error.keyword) {
    case 'enum':
    case 'const': {
      const values = listChoices(shape.choices.length > 0 ? shape.choices : [operand].flat());
      return say('argument_must_be', { wanted: say('one_of_values', { values }) });
    }
    case 'format':
      return say('argument_format', { format: text, example: formatExamples[text.slice(1, -1)] ?? '' });
    case 'pattern':
      return say('argument_pattern', { pattern: text });
    case 'items':
    case 'unevaluatedItems':
      return say('argument_max_items', { limit: String(error.params.limit) });
    case 'oneOf':
      return error.params.passingSchemas ? say('fits_many_forms') : fitsNoForm;
    case 'anyOf':
    case 'type':
    case 'if':
      return fitsNoForm;
    case 'not': {
      if (takesNothing({ not: operand })) return cannotBeSet;
      const description = textIn(objectIn(operand).description);
      return description ? say('not_allowed_because', { description }) : notAllowed;
    }
    case 'uniqueItems':
      return say('argument_unique');
    case 'contains':
      return say('argument_contains');
    case 'propertyNames':
      return undefined;
    default: {
      const code = limitCodes.get(error.keyword);
      return code ? say(code, { limit: text }) : notAllowed;
    }
  }
}

const limitCodes = new Map(
  Object.entries({
    minimum: 'argument_minimum',
    maximum: 'argument_maximum',
    exclusiveMinimum: 'argument_above',
    exclusiveMaximum: 'argument_below',
    multipleOf: 'argument_multiple',
    minLength: 'argument_min_length',
    maxLength: 'argument_max_length',
    minItems: 'argument_min_items',
    maxItems: 'argument_max_items',
    minProperties: 'argument_min_properties',
    maxProperties: 'argument_max_properties',
  } as const),
);
