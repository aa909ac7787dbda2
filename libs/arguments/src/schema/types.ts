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

export function describeTypes(types: ReadonlySet<SchemaType>): string {
  const named = schemaTypes.filter((type) => types.has(type) && !(type === 'integer' && types.has('number')));
  return named.map((type) => phrases[type]).join(' or ');
}

export const describeTypeOf = (value: Json): string =>
  typeof value === 'boolean' ? 'a boolean' : phrases[typeOf(value)];
