import { isInteger, isNumber, typeOf, type Json } from '#kernel';

export const schemaTypes = ['string', 'number', 'integer', 'boolean', 'object', 'array', 'null'] as const;
export type SchemaType = (typeof schemaTypes)[number];

export const hasType = (value: Json, type: Json): boolean =>
  type === 'integer' ? isNumber(value) && isInteger(value) : typeOf(value) === type;

const phrases: Record<SchemaType, string> = {
  string: 'a string',
  number: 'a number',
  integer: 'an integer',
  boolean: 'true or false',
  object: 'an object',
  array: 'an array',
  null: 'null',
};

/** In a fixed order, and without `integer` where `number` covers it. */
export const listTypes = (types: ReadonlySet<SchemaType>): SchemaType[] =>
  schemaTypes.filter((type) => types.has(type) && !(type === 'integer' && types.has('number')));

export const describeTypes = (types: ReadonlySet<SchemaType>): string =>
  listTypes(types)
    .map((type) => phrases[type])
    .join(' or ');

export const describeTypeOf = (value: Json): string =>
  typeof value === 'boolean' ? 'a boolean' : phrases[typeOf(value)];
