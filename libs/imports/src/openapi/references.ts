import { unescape } from 'node:querystring';
import { isObject, member, objectIn, stepsOfPointer, type Json, type JsonObject } from '#kernel';

/** Where a bundled document keeps the files that it refers to. */
export const bundledFilesKey = 'x-toolgate-files';

export const pointerStep = (name: string): string => name.replaceAll('~', '~0').replaceAll('/', '~1');

function stepInto(node: Json | undefined, step: string): Json | undefined {
  if (Array.isArray(node)) return node[Number(step)];
  // Generators write names such as Page«User» both raw and percent-encoded.
  return member(objectIn(node), step) ?? member(objectIn(node), unescape(step));
}

/** Undefined where it points to nothing. `resolve` lets it pass through a reference on the way. */
export const atPointer = (
  root: Json,
  pointer: string,
  resolve?: ($ref: string) => Json | undefined,
): Json | undefined =>
  stepsOfPointer(pointer).reduce<Json | undefined>((node, step) => {
    const { $ref } = objectIn(node);
    return stepInto(node, step) ?? (typeof $ref === 'string' ? stepInto(resolve?.($ref), step) : undefined);
  }, root);

export interface Place {
  readonly node: JsonObject;
  readonly key: string;
  readonly above?: Place;
}

export const pointerTo = ({ key, above }: Place): string => (above ? `${pointerTo(above)}/${key}` : '#');

/** Every object in a document, outer ones first. `skip` leaves one out, with all that is inside it. */
export function objectsBelow(root: Json | undefined, skip?: (place: Place) => boolean): Place[] {
  const places: Place[] = [];
  function add(value: Json | undefined, key: string, above?: Place): void {
    if (Array.isArray(value)) value.forEach((item, index) => add(item, `${key}/${index}`, above));
    else if (isObject(value) && !skip?.({ node: value, key, above }))
      places.push({ node: value, key, above });
  }
  add(root, '');
  for (const place of places)
    for (const [key, value] of Object.entries(place.node))
      if (typeof value === 'object') add(value, pointerStep(key), place);
  return places;
}
