import {
  isObject,
  jsonBytes,
  mayFit,
  readStored,
  setMember,
  writeJson,
  type Json,
  type JsonObject,
} from '#kernel';

/** Returns `value` itself if its JSON fits in `bytesMax`, and otherwise a shorter value of the same shape. */
export function cutToFit(value: Json, bytesMax: number): Json {
  const cut = fit(value, bytesUpTo(value, bytesMax), bytesMax) ?? null;
  return cut === value ? value : detached(cut);
}

/** A parsed string is a view of the text that it came from, and keeps all of that in memory. */
export const detached = (part: Json): Json => readStored(writeJson(part));

/** Past `room`, any larger number. Measuring all of a long reply would cost more than reading it. */
const bytesUpTo = (value: Json, room: number): number => (mayFit(value, room) ? jsonBytes(value) : room + 1);

export const cutMark = '…[cut]';

/** Undefined where not even a start fits. */
function fit(value: Json, bytes: number, room: number): Json | undefined {
  if (bytes <= room) return value;
  if (typeof value === 'string') return fitText(value, room);
  if (room < 2) return undefined;
  if (Array.isArray(value)) return fitItems(value, room);
  return isObject(value) ? fitMembers(value, room) : undefined;
}

function fitText(text: string, room: number): string | undefined {
  const start = (length: number): string => text.slice(0, length).replace(/\p{Surrogate}$/u, '') + cutMark;
  if (jsonBytes(cutMark) > room) return undefined;
  let [fits, tooLong] = [0, Math.min(text.length, room)];
  while (tooLong - fits > 1) {
    const middle = (fits + tooLong) >> 1;
    if (jsonBytes(start(middle)) <= room) fits = middle;
    else tooLong = middle;
  }
  return start(fits);
}

/** Keeps whole items from the start, since half a row misleads. Only a first item that is too long is cut. */
function fitItems(items: readonly Json[], room: number): Json[] {
  const kept: Json[] = [];
  let left = room - 2;
  for (const item of items) {
    const bytes = bytesUpTo(item, left);
    if (bytes > left) {
      const start = kept.length === 0 ? fit(item, bytes, left) : undefined;
      return start === undefined ? kept : [start];
    }
    kept.push(item);
    left -= bytes + 1;
  }
  return kept;
}

/** Small members stay whole, so a total or a cursor after a long list survives. The large ones share the rest. */
function fitMembers(object: JsonObject, room: number): JsonObject {
  const keys = Object.keys(object);
  // Far fewer than this can fit, and measuring a million would hold up other calls. A total or a cursor is at either end.
  if (keys.length > 2 * room) keys.splice(room, keys.length - 2 * room);
  const members = keys.map((key) => {
    const value = object[key] as Json;
    return { key, value, head: jsonBytes(key) + 2, bytes: bytesUpTo(value, room) };
  });
  const kept = new Map<string, Json>();
  let left = room - 2;
  for (const [index, { key, value, head, bytes }] of members
    .toSorted((a, b) => a.head + a.bytes - b.head - b.bytes)
    .entries()) {
    // Among very many members, a few usable ones beat a stub of each.
    const share = Math.min(left, Math.max(256, Math.floor(left / (members.length - index))));
    const part = fit(value, bytes, share - head);
    if (part === undefined) continue;
    kept.set(key, part);
    left -= head + (part === value ? bytes : jsonBytes(part));
  }
  const cut: JsonObject = {};
  for (const { key } of members) if (kept.has(key)) setMember(cut, key, kept.get(key) ?? null);
  return cut;
}
