import type { Tokens } from '#contracts';
import { isObject, member, setMember, type Json, type JsonObject } from '#kernel';

const count = (value: Json | undefined): number => (Number.isSafeInteger(value) ? Number(value) : 0);

/** Adds a turn's counts to the run's, details included. Returns the turn's own. */
export function addUsage(total: JsonObject, turn: JsonObject): Tokens {
  const tokens = { input: count(turn.prompt_tokens), output: count(turn.completion_tokens) };
  addCounts(total, { ...turn, total_tokens: count(turn.total_tokens) || tokens.input + tokens.output });
  return tokens;
}

function addCounts(total: JsonObject, more: JsonObject): void {
  for (const [key, value] of Object.entries(more)) {
    const before = member(total, key);
    if (isObject(value)) {
      const inner = isObject(before) ? before : {};
      addCounts(inner, value);
      setMember(total, key, inner);
    } else if (key.endsWith('tokens') && value !== null) total[key] = count(before) + count(value);
  }
}
