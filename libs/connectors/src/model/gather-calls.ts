import { isObject, member, objectIn, readJson, setMember, textIn, type Json, type JsonObject } from '#kernel';

export interface Gathered {
  id: string;
  name: string;
  arguments: string;
  readonly index: Json | undefined;
  /** Fields that we do not know, such as Gemini's thought signature. */
  readonly others: JsonObject;
  /** Its name came again after its arguments were whole, so more arguments would be another call's. */
  renamed?: boolean;
}

/** Puts calls together from a stream's pieces, in which any of id, index and name may be missing, empty or repeated. */
export class CallGatherer {
  readonly calls: Gathered[] = [];

  /** `whole`: the piece is a call by itself, as in a reply that was not streamed. */
  add({ id: rawId, index, function: fields, ...others }: JsonObject, whole: boolean): void {
    const id = textIn(rawId);
    const [name, more] = [textIn(objectIn(fields).name), argumentsIn(objectIn(fields))];
    const piece = { id, index: index ?? undefined, name, arguments: more };
    const earlier = whole ? undefined : this.placeOf(piece);
    const call = earlier && !this.startsAnother(earlier, piece) ? earlier : undefined;
    if (!call) {
      if (id || name || more) this.calls.push({ ...piece, name: name || (earlier?.name ?? ''), others });
      return;
    }
    call.name ||= name;
    call.arguments += more;
    mergeFields(call.others, others);
  }

  private placeOf({ id, index, name }: Omit<Gathered, 'others'>): Gathered | undefined {
    const atIndex = (call: Gathered): boolean => index === undefined || call.index === index;
    if (id) return this.calls.findLast((call) => call.id === id && (!name || atIndex(call)));
    return this.calls.findLast(atIndex) ?? (name ? undefined : this.calls.at(-1));
  }

  private startsAnother(call: Gathered, { id, name, arguments: more }: Omit<Gathered, 'others'>): boolean {
    if (name && call.name && name !== call.name) return true;
    // Two objects under one id stay together, and are refused together.
    if (id) return false;
    if (name && call.name && /^\s*(\{|$)/.test(more))
      call.renamed ||= call.arguments.endsWith('}') && readJson(call.arguments).ok;
    return call.renamed === true && more.trim() !== '';
  }
}

/** The body's reader has turned an object into its source text, and null into "null". */
export const argumentsIn = (fields: JsonObject): string =>
  fields.arguments === 'null' ? '' : textIn(fields.arguments);

/** Adds a piece to what came before: text and lists grow, and the rest is replaced. */
export function mergeFields(whole: JsonObject, piece: JsonObject): void {
  for (const [key, value] of Object.entries(piece)) {
    const before = member(whole, key);
    if (
      typeof before === 'string' &&
      typeof value === 'string' &&
      /content|reasoning|refusal|thinking/.test(key)
    )
      whole[key] = before + value;
    else if (Array.isArray(before) && Array.isArray(value)) for (const item of value) before.push(item);
    else if (isObject(before) && isObject(value)) mergeFields(before, value);
    else if (value !== null) setMember(whole, key, value);
  }
}
