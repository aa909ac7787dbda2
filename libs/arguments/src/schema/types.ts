import { isInteger, isNumber, typeOf, type Json, type Sentence } from '#kernel';
import { say } from '../sentences.js';

export const schemaTypes = ['string', 'number', 'integer', 'boolean', 'object', 'array', 'null'] as const;
export type SchemaType = (typeof schemaTypes)[number];

export const hasType = (value: Json, type: Json): boolean =>
  type === 'integer' ? isNumber(value) && isInteger(value) : typeOf(value) === type;

/** In a fixed order, and without `integer` where `number` covers it. */
export const listTypes = (types: ReadonlySet<SchemaType>): SchemaType[] =>
  schemaTypes.filter((type) => types.has(type) && !(type === 'integer' && types.has('number')));

export const describeTypes = (types: ReadonlySet<SchemaType>): Sentence =>
  say('type_union', { types: listTypes(types).map((type) => say(`type_${type}`)) });

export const describeTypeOf = (value: Json): Sentence =>
  say(typeof value === 'boolean' ? 'type_flag' : `type_${typeOf(value)}`);
