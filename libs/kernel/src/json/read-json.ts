import { limits } from '../limits.js';
import { formatPath } from '../problems.js';
import { err, ok, type Result } from '../result.js';
import { numberFrom } from './numbers.js';
import { setMember, type Json, type JsonObject } from './value.js';

/**
 * Its message gives a place and never quotes a value, which could be a secret.
 * Not an Error: one call can try a great many strings, and a stack trace for each would stall the process.
 */
export class JsonFault {
  constructor(
    readonly kind: 'cut_off' | 'syntax' | 'duplicate' | 'limit',
    readonly message: string,
  ) {}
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

/** Reads what JSON.parse cannot: exact numbers, repeated keys, bounded depth, and text that was cut off. */
export class JsonReader {
  protected position = 0;
  private readonly path: (string | number)[] = [];
  private insideSource = false;
  private values = 0;

  constructor(
    protected readonly text: string,
    private readonly options: ReadOptions = {},
  ) {}

  /** Reads one value and returns the text that follows it. */
  read(): Result<{ value: Json; rest: string }, JsonFault> {
    try {
      const value = this.value();
      this.skipSpace();
      return ok({ value, rest: this.text.slice(this.position) });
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
    throw this.expected(`"," or "${closer}"`);
  }

  protected key(): string {
    if (this.text[this.position] !== '"') throw this.expected('a key in double quotes');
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
    throw this.expected('a value');
  }

  protected number(digits: string): Json {
    const value = numberFrom(digits);
    if (value !== undefined) return value;
    throw new JsonFault('limit', `a number has more than ${limits.numberDigitsMax} digits ${this.place()}`);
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
      throw new JsonFault('syntax', `the string ${this.place()} has a bad escape or a raw control character`);
    }
  }

  protected endOfString(): number {
    const quote = this.text[this.position];
    for (let index = this.position + 1; index < this.text.length; index++) {
      if (this.text[index] === quote) return index + 1;
      if (this.text[index] === '\\') index++;
    }
    throw new JsonFault('cut_off', `the text ends inside the string that starts ${this.place()}`);
  }

  protected expected(what: string): JsonFault {
    // Half a word or number at the very end is a cut too.
    return /^[\w.+-]*$/.test(this.text.slice(this.position)) && this.path.length > 0
      ? new JsonFault('cut_off', `the text ends where ${what} should follow`)
      : new JsonFault('syntax', `expected ${what} ${this.place()}`);
  }

  protected place(): string {
    let line = 1;
    let lineStart = 0;
    for (let index = 0; index < this.position; index++) {
      if (this.text.charCodeAt(index) !== 10) continue;
      line++;
      lineStart = index + 1;
    }
    return `at line ${line}, column ${this.position - lineStart + 1}`;
  }

  private value(): Json {
    if (++this.values > (this.options.valuesMax ?? Infinity))
      throw new JsonFault('limit', `it has more than ${this.options.valuesMax} values`);
    this.skipSpace();
    const opener = this.text[this.position];
    if (opener !== '{' && opener !== '[') return this.scalar();
    const depthMax = this.options.depthMax ?? limits.documentDepthMax;
    if (this.path.length >= depthMax) {
      throw new JsonFault('limit', `the nesting is deeper than ${depthMax} levels ${this.place()}`);
    }
    this.position++;
    this.path.push(0);
    const container = opener === '{' ? this.object() : this.array();
    this.path.pop();
    return container;
  }

  private array(): Json[] {
    const items: Json[] = [];
    if (this.take(']')) return items;
    do {
      this.path[this.path.length - 1] = items.length;
      items.push(this.value());
    } while (this.more(']'));
    return items;
  }

  private object(): JsonObject {
    const object: JsonObject = {};
    if (this.take('}')) return object;
    do {
      this.skipSpace();
      const key = this.key();
      this.path[this.path.length - 1] = key;
      if (Object.hasOwn(object, key) && !this.options.lastKeyWins && !this.insideSource) {
        throw new JsonFault('duplicate', `the key ${formatPath(this.path)} appears twice`);
      }
      if (!this.take(':')) throw this.expected('":"');
      setMember(
        object,
        key,
        key === this.options.sourceOf && !this.insideSource ? this.source() : this.value(),
      );
    } while (this.more('}'));
    return object;
  }

  private source(): string {
    const start = this.position;
    this.insideSource = true;
    const value = this.value();
    this.insideSource = false;
    return typeof value === 'string' ? value : this.text.slice(start, this.position).trimStart();
  }
}

export function readJson(text: string, options?: ReadOptions): Result<Json, JsonFault> {
  const read = new JsonReader(text, options).read();
  if (!read.ok) return read;
  return read.value.rest === ''
    ? ok(read.value.value)
    : err(new JsonFault('syntax', 'more text follows the value'));
}

/** Reads JSON that Toolgate wrote itself, and so knows the type of. */
// oxlint-disable-next-line typescript/no-unnecessary-type-parameters
export function readStored<T = Json>(text: string): T {
  // Stored documents wrap input that may itself be at the limit.
  const read = readJson(text, { depthMax: 2 * limits.documentDepthMax });
  if (!read.ok) throw new Error(`Stored JSON is damaged: ${read.error.message}.`);
  return read.value as T;
}
