import { Ajv } from 'ajv';
import { Ajv2020 } from 'ajv/dist/2020.js';
import type { Parameters } from '#arguments';
import { writeJson } from '#kernel';

const options = {
  strict: false,
  validateFormats: false,
  multipleOfPrecision: 6,
  ownProperties: true,
  addUsedSchema: false,
};
// Anthropic checks a schema against 2020-12, and VS Code against draft 7.
const [modern, old] = [new Ajv2020(options), new Ajv(options)];

const keywords = new Set(
  `type title description default examples deprecated writeOnly x-mcp-header enum const format pattern anyOf
  properties required additionalProperties minProperties maxProperties items minItems maxItems uniqueItems
  minLength maxLength minimum maximum exclusiveMinimum exclusiveMaximum multipleOf`.split(/\s+/),
);

/** What clients and their providers are reported to refuse in a schema, as it reaches them. */
export function faultsIn(schema: any): string[] {
  const faults: string[] = [];
  const check = (fault: string, present: unknown) => present && faults.push(fault);
  for (const ajv of [modern, old])
    check(`invalid: ${!ajv.validateSchema(schema) && ajv.errorsText()}`, ajv.errors);
  check('root', schema.type !== 'object' || ['anyOf', 'enum', 'const'].some((key) => key in schema));
  check('size', Buffer.byteLength(JSON.stringify(schema)) > 32 * 1024);
  const nodes = [schema];
  for (const node of nodes) {
    const [types, names] = [[node.type].flat(), Object.keys(node.properties ?? {})];
    check('boolean schema', typeof node !== 'object');
    for (const key of Object.keys(node)) check(`keyword ${key}`, !keywords.has(key));
    for (const name of names) check(`name ${name}`, !/^[a-zA-Z0-9_.-]{1,64}$/.test(name));
    for (const name of node.required ?? []) check(`undeclared ${name}`, !names.includes(name));
    check('no items', types.includes('array') && !node.items);
    check('no properties', types.includes('object') && !node.properties);
    check(
      'huge bound',
      [node.minimum, node.maximum].some((bound) => Math.abs(bound) > 2 ** 53),
    );
    check('lone surrogate', node.description?.isWellFormed() === false);
    if (node.pattern) check('pattern', /\\p|\(\?[^:]/i.test(new RegExp(node.pattern, 'u').source));
    nodes.push(
      ...Object.values(node.properties ?? {}),
      ...(node.anyOf ?? []),
      ...(node.items ? [node.items] : []),
      ...(typeof node.additionalProperties === 'object' ? [node.additionalProperties] : []),
    );
  }
  return faults;
}

/** A client's own check of arguments. */
export function acceptedBy(schema: object): (value: unknown) => boolean {
  const validate = modern.compile(schema);
  modern.removeSchema(schema);
  return (value) => validate(value);
}

/** The name under which a schema shows a property. */
export const shownName = ({ properties }: any, name: string): string =>
  Object.keys(properties).find((key) => properties[key].description?.startsWith(`Real name: "${name}"`)) ??
  name;

/** Arguments as a model would write them. */
export const withAliases = (given: any, parameters: Parameters) =>
  JSON.parse(writeJson(given), (_, item) =>
    item && typeof item === 'object' && !Array.isArray(item)
      ? Object.fromEntries(
          Object.entries(item).map(([key, inner]) => [parameters.aliases.shownAs(key), inner]),
        )
      : item,
  );
