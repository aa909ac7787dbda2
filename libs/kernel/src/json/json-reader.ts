import { limits } from '../limits.js';
import { formatPath } from '../problems.js';
import { err, ok, type Result } from '../result.js';
import type { Sentence } from '../sentence.js';
import { say } from '../sentences.js';
import { numberFrom } from './numbers.js';
import { count, parsePlain } from './parse-plain.js';
import { skim } from './skim.js';
import { setMember, type Json, type JsonObject } from './value.js';

/**
 * Its message gives a place and never quotes a value, which could be a secret.
 * Not an Error: one call can try a great many strings, and a stack trace for each would stall the process.
 */
export class JsonFault {
  readonly message: string;

  constructor(
    readonly kind: 'cut_off' | 'syntax' | 'duplicate' | 'limit',
    readonly sentence: Sentence,
  ) {
    this.message = sentence.message;
  }
}

export interface ReadOptions {
  readonly depthMax?: number;
  readonly valuesMax?: number;
  /** By default a repeated key is a fault, since two readers may disagree on which one counts. */
  readonly lastKeyWins?: boolean;
  /** A member of this name that is not a string is returned as its source text, for a later reader. */
  readonly sourceOf?: string;
}

// Without the u flag, under which a string of millions of characters overflows the stack.
const plainString = /"[ !#-[\]-\uffff]*"/y;
const numberLiteral = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/y;
const literals = [
  ['true', true],
  ['false', false],
  ['null', null],
] as const;

/** A list or an object that is being read. `step` names the item or member that comes next. */
interface Open {
  readonly container: Json[] | JsonObject;
  step: string | number;
}

/** What a failed JSON.parse costs, in characters that could have been skimmed. */
const throwChars = 4000;

/**
 * Reads what JSON.parse cannot: exact numbers, repeated keys, bounded depth, and text that was cut off.
 * Each list or object that has none of these is still left to JSON.parse, which is several times as fast.
 */
export class JsonReader {
  protected position = 0;
  private readonly open: Open[] = [];
  /** Set inside the member that is kept as text. */
  private source?: { readonly start: number; readonly depth: number };
  private values = 0;
  /** Characters that may still be skimmed in vain. Without a bound, each level of nesting could skim the whole text. */
  private patience: number;

  constructor(
    protected readonly text: string,
    private readonly options: ReadOptions = {},
  ) {
    this.patience = 2 * text.length;
  }

  /** Reads one value and returns the text that follows it. */
  read(): Result<{ value: Json; rest: string }, JsonFault> {
    for (;;) {
      const read = this.readSlice(Infinity);
      if (read) return read;
    }
  }

  /** Undefined where it has read about so many characters, and the value goes on. */
  readSlice(chars: number): Result<{ value: Json; rest: string }, JsonFault> | undefined {
    try {
      for (const end = this.position + chars; this.position < end;) {
        let value = this.start(chars);
        while (value !== undefined && this.open.length > 0) value = this.add(value);
        if (value === undefined) continue;
        this.skipSpace();
        return ok({ value, rest: this.text.slice(this.position) });
      }
      return undefined;
    } catch (error) {
      if (error instanceof JsonFault) return err(error);
      throw error;
    }
  }

  protected skipSpace(): void {
    for (;;) {
      const code = this.text.charCodeAt(this.position);
      if (code !== 32 && code !== 10 && code !== 13 && code !== 9) return;
      this.position++;
    }
  }

  protected take(char: string): boolean {
    this.skipSpace();
    if (this.text[this.position] !== char) return false;
    this.position++;
    return true;
  }

  protected match(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.position;
    if (!pattern.test(this.text)) return undefined;
    const found = this.text.slice(this.position, pattern.lastIndex);
    this.position = pattern.lastIndex;
    return found;
  }

  /** After a member or an item: is there another before `closer`? */
  protected more(closer: string): boolean {
    if (this.take(',')) return true;
    if (this.take(closer)) return false;
    throw this.expected(say('json_comma_or', { closer }));
  }

  protected key(): string {
    if (this.text[this.position] !== '"') throw this.expected(say('json_key'));
    return this.string();
  }

  protected scalar(): Json {
    if (this.text[this.position] === '"') return this.string();
    const digits = this.match(numberLiteral);
    if (digits !== undefined) return this.number(digits);
    for (const [word, value] of literals) {
      if (!this.text.startsWith(word, this.position)) continue;
      this.position += word.length;
      return value;
    }
    throw this.expected(say('json_value'));
  }

  protected number(digits: string): Json {
    const value = numberFrom(digits);
    if (value !== undefined) return value;
    throw new JsonFault(
      'limit',
      say('json_long_number', { max: limits.numberDigitsMax, place: this.place() }),
    );
  }

  protected string(): string {
    const plain = this.match(plainString);
    if (plain !== undefined) return plain.slice(1, -1);
    const end = this.endOfString();
    const value = this.unescape(this.text.slice(this.position, end));
    this.position = end;
    return value;
  }

  protected unescape(quoted: string): string {
    try {
      return String(JSON.parse(quoted));
    } catch {
      throw new JsonFault('syntax', say('json_bad_escape', { place: this.place() }));
    }
  }

  protected endOfString(): number {
    const quote = this.text[this.position];
    for (let index = this.position + 1; index < this.text.length; index++) {
      if (this.text[index] === quote) return index + 1;
      if (this.text[index] === '\\') index++;
    }
    throw new JsonFault('cut_off', say('json_cut_in_string', { place: this.place() }));
  }

  protected expected(what: Sentence): JsonFault {
    // Half a word or number at the very end is a cut too.
    return /^[\w.+-]*$/.test(this.text.slice(this.position)) && this.open.length > 0
      ? new JsonFault('cut_off', say('json_cut_off', { what }))
      : new JsonFault('syntax', say('json_expected', { what, place: this.place() }));
  }

  protected place(): Sentence {
    let line = 1;
    let lineStart = 0;
    for (let index = 0; index < this.position; index++) {
      if (this.text.charCodeAt(index) !== 10) continue;
      line++;
      lineStart = index + 1;
    }
    return say('json_place', { line, column: this.position - lineStart + 1 });
  }

  /** Gives the next value, or undefined where that is a list or an object of which it has read only the start. */
  private start(charsMax: number): Json | undefined {
    const { valuesMax = Infinity } = this.options;
    if (++this.values > valuesMax)
      throw new JsonFault('limit', say('json_too_many_values', { max: valuesMax }));
    this.skipSpace();
    const opener = this.text[this.position];
    if (opener !== '{' && opener !== '[') return this.scalar();
    const depthMax = this.options.depthMax ?? limits.documentDepthMax;
    if (this.open.length >= depthMax)
      throw new JsonFault('limit', say('json_too_deep', { max: depthMax, place: this.place() }));
    const whole = this.whole(charsMax, depthMax - this.open.length);
    if (whole) return whole;
    this.position++;
    const container = opener === '{' ? {} : [];
    if (this.take(opener === '{' ? '}' : ']')) return container;
    const open = { container, step: 0 };
    this.open.push(open);
    if (opener === '{') this.startMember(open);
    return undefined;
  }

  /** Puts a value in the innermost open container. Gives that container, where this was its last. */
  private add(value: Json): Json | undefined {
    const open = this.open[this.open.length - 1] as Open;
    const { container, step } = open;
    if (Array.isArray(container)) {
      open.step = container.push(value);
      if (this.more(']')) return undefined;
    } else {
      const source = this.source?.depth === this.open.length ? this.source : undefined;
      if (source) this.source = undefined;
      const isText = source && typeof value !== 'string';
      setMember(
        container,
        String(step),
        isText ? this.text.slice(source.start, this.position).trimStart() : value,
      );
      if (this.more('}')) {
        this.startMember(open);
        return undefined;
      }
    }
    this.open.pop();
    return container;
  }

  private startMember(open: Open): void {
    this.skipSpace();
    const key = (open.step = this.key());
    if (Object.hasOwn(open.container, key) && this.refusesRepeats)
      throw new JsonFault(
        'duplicate',
        say('json_repeated_key', { key: formatPath(this.open.map(({ step }) => step)) }),
      );
    if (!this.take(':')) throw this.expected(say('json_colon'));
    if (key === this.options.sourceOf) this.source ??= { start: this.position, depth: this.open.length };
  }

  private get refusesRepeats(): boolean {
    return !this.options.lastKeyWins && !this.source;
  }

  /** The list or object that starts here, where JSON.parse reads it just as this reader would. */
  private whole(charsMax: number, depthMax: number): Json | undefined {
    const { text, position: start } = this;
    const { sourceOf, valuesMax = Infinity } = this.options;
    if (this.patience <= 0 || (sourceOf !== undefined && !this.source)) return undefined;
    const end = Math.min(text.length, start + charsMax);
    const skimmed = skim(text, start, {
      end,
      depthMax,
      acceptsNumber: (literal) => this.acceptsNumber(literal),
    });
    this.patience -= (typeof skimmed === 'number' ? skimmed : skimmed.end) - start;
    if (typeof skimmed === 'number' || this.values + skimmed.commas > valuesMax) return undefined;
    let value: Json;
    try {
      value = parsePlain(text.slice(start, skimmed.end), this.source !== undefined);
    } catch {
      this.patience -= throwChars;
      return undefined;
    }
    const counts = { members: 0, items: 0 };
    if (this.refusesRepeats || valuesMax < Infinity) {
      count(value, counts);
      // JSON.parse keeps one of each repeated key.
      if (counts.members < skimmed.members || this.values + counts.members + counts.items > valuesMax)
        return undefined;
    }
    this.values += counts.members + counts.items;
    this.patience += skimmed.end - start;
    this.position = skimmed.end;
    return value;
  }

  /** Whether JSON.parse may read this, which looks like a number. */
  protected acceptsNumber(literal: string): boolean {
    numberLiteral.lastIndex = 0;
    return numberLiteral.exec(literal)?.[0] === literal && typeof numberFrom(literal) === 'number';
  }
}
