import { isObject, member, stepsOfPointer, type Json, type JsonObject, type Path } from '#kernel';

export interface Located {
  readonly path: Path;
  readonly value: Json;
  readonly parent?: JsonObject | Json[];
}

/** Follows the JSON pointer of a validation error into the arguments. */
export function locate(root: JsonObject, pointer: string): Located | undefined {
  let place: Located = { path: [], value: root };
  for (const key of stepsOfPointer(pointer)) {
    const parent = place.value;
    if (!Array.isArray(parent) && !isObject(parent)) return undefined;
    const value = Array.isArray(parent) ? parent[Number(key)] : member(parent, key);
    if (value === undefined) return undefined;
    place = { path: [...place.path, Array.isArray(parent) ? Number(key) : key], value, parent };
  }
  return place;
}
