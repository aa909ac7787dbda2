import { randomUUID } from 'node:crypto';
import { readArguments } from '#arguments';
import { isObject, readJson, writeJson, type JsonObject } from '#kernel';
import type { ModelCall } from './dialect.js';

/** Gives each call an id of its own. `cut`: the model ran out of tokens, so its last call may lack its arguments. */
export function settleCalls(calls: readonly ModelCall[], cut: boolean): ModelCall[] {
  const taken = new Set(['']);
  return calls.map((call, index) => {
    // Nine letters and digits, the one form that Mistral takes.
    const id = taken.has(call.id) ? randomUUID().replaceAll('-', '').slice(0, 9) : call.id;
    taken.add(id);
    // Nothing would be read as no arguments, where an open brace is refused as cut off.
    const lost = cut && index === calls.length - 1 && call.arguments.trim() === '';
    return { id, name: call.name, arguments: lost ? '{' : call.arguments };
  });
}

/** Servers refuse a whole history over a call with an invalid name, or arguments that are not a JSON object. */
export function asHistory(call: ModelCall): JsonObject {
  const name = call.name.replace(/[^\w-]/g, '_').slice(0, 64) || 'unnamed';
  const strict = readJson(call.arguments);
  if (strict.ok && isObject(strict.value)) return { name, arguments: call.arguments };
  const lenient = readArguments(call.arguments);
  return { name, arguments: lenient.ok ? writeJson(lenient.value.value) : '{}' };
}
