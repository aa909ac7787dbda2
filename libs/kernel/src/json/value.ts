import { ExactNumber, isNumber, type JsonNumber } from './numbers.js';

export type JsonScalar = string | boolean | null | JsonNumber;
export type Json = JsonScalar | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json;
}

export type JsonType = 'string' | 'number' | 'boolean' | 'null' | 'array' | 'object';

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof ExactNumber);

export function typeOf(value: Json): JsonType {
  if (value === null) return 'null';
  if (Array.isArray(value)) return 'array';
  if (isNumber(value)) return 'number';
  if (typeof value === 'string') return 'string';
  return typeof value === 'boolean' ? 'boolean' : 'object';
}

/** Reads a member without finding `constructor` or `toString` on the prototype. */
export const member = (object: JsonObject, key: string): Json | undefined =>
  Object.hasOwn(object, key) ? object[key] : undefined;

/** Writes a member, where `__proto__` is a key like any other. */
export function setMember(object: JsonObject, key: string, value: Json): void {
  if (key !== '__proto__') object[key] = value;
  else Object.defineProperty(object, key, { value, enumerable: true, writable: true, configurable: true });
}

export function mapMembers(object: JsonObject, map: (value: Json, key: string) => Json): JsonObject {
  const mapped: JsonObject = {};
  for (const [key, value] of Object.entries(object)) setMember(mapped, key, map(value, key));
  return mapped;
}

/** As `map`, but it gives the list itself where no item changes. */
export function changeItems(items: Json[], change: (item: Json, index: number) => Json): Json[] {
  let copy: Json[] | undefined;
  for (let index = 0; index < items.length; index++) {
    const item = items[index] ?? null;
    const changed = change(item, index);
    if (changed !== item) (copy ??= [...items])[index] = changed;
  }
  return copy ?? items;
}

/** As `mapMembers`, but it gives the object itself where no member changes, nor its name. */
export function changeMembers(
  object: JsonObject,
  change: (value: Json, key: string) => Json,
  rename: (key: string, index: number) => string,
): JsonObject {
  let copy: JsonObject | undefined;
  let index = 0;
  for (const key in object) {
    const value = object[key] as Json;
    const [changed, name] = [change(value, key), rename(key, index)];
    if (changed !== value || name !== key)
      copy ??= Object.fromEntries(Object.entries(object).slice(0, index));
    if (copy) setMember(copy, name, changed);
    index++;
  }
  return copy ?? object;
}

/** A deep copy with each scalar passed through `map`. */
export function mapScalars(value: Json, map: (scalar: JsonScalar) => Json): Json {
  if (Array.isArray(value)) return value.map((item) => mapScalars(item, map));
  return isObject(value) ? mapMembers(value, (item) => mapScalars(item, map)) : map(value);
}

export const cloneObject = (object: JsonObject): JsonObject =>
  mapMembers(object, (value) => mapScalars(value, (scalar) => scalar));

export const objectIn = (value: Json | undefined): JsonObject => (isObject(value) ? value : {});
export const objectsIn = (value: Json | undefined): JsonObject[] =>
  Array.isArray(value) ? value.filter(isObject) : [];
export const textIn = (value: Json | undefined): string => (typeof value === 'string' ? value : '');

/** The steps of a JSON Pointer, such as /a~1b/0. */
export const stepsOfPointer = (pointer: string): string[] =>
  pointer
    .split('/')
    .slice(1)
    .map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
