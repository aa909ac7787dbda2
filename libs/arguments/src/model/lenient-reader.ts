import { JsonFault, JsonReader, limits, type Json } from '#kernel';
import { say } from '../sentences.js';

const space = /(?:\s+|\/\/.*|\/\*[^]*?\*\/)/y;
const bareKey = /[\p{ID_Start}$_][\p{ID_Continue}$]*/uy;
const looseNumber = /[+-]?(?:0x[\da-f]{1,64}|(?:(?:0|[1-9]\d*)(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?)/iy;
const pythonWord = /(?:True|False|None)\b/y;
const escapeOrControl = /\\(u[\da-fA-F]{4}|x[\da-fA-F]{2}|0\d|v\p{L}|\r\n|[^])|[^ -\u{10ffff}]/gu;
const fullWidth: Readonly<Record<string, string>> = { ',': '，', ':': '：' };
const escapes: Readonly<Record<string, string>> = {
  b: '\b',
  f: '\f',
  n: '\n',
  r: '\r',
  t: '\t',
  v: '\v',
  0: '\0',
  '"': '"',
  "'": "'",
  '\\': '\\',
  '/': '/',
};

/** Reads JSON with the slips that models make, where a slip has one meaning, and notes which it met. */
export class LenientReader extends JsonReader {
  readonly slips = new Set<string>();
  /** Numbers that were written another way than they print, as 1.10 is. */
  readonly respelled = new Set<number>();

  constructor(text: string) {
    super(text, { depthMax: limits.argumentsDepthMax });
  }

  protected override skipSpace(): void {
    for (;;) {
      super.skipSpace();
      const code = this.text.charCodeAt(this.position);
      if (code > 32 && code < 127 && code !== 47) return;
      const skipped = this.match(space);
      if (skipped === undefined) return;
      this.slips.add(skipped.startsWith('/') ? 'comment' : 'odd_space');
    }
  }

  protected override take(char: string): boolean {
    if (super.take(char)) return true;
    const wide = fullWidth[char];
    if (wide === undefined || !super.take(wide)) return false;
    this.slips.add('full_width_punctuation');
    return true;
  }

  protected override more(closer: string): boolean {
    if (!super.more(closer)) return false;
    if (!this.take(closer)) return true;
    this.slips.add('trailing_comma');
    return false;
  }

  protected override key(): string {
    if (this.atQuote()) return this.string();
    const key = this.match(bareKey);
    if (key === undefined) throw this.expected(say('json_any_key'));
    this.slips.add('unquoted_key');
    return key;
  }

  protected override scalar(): Json {
    if (this.atQuote()) return this.string();
    const written = this.match(looseNumber);
    if (written !== undefined) return this.looseNumber(written);
    const word = this.match(pythonWord);
    if (word === undefined) return super.scalar();
    this.slips.add('python_literal');
    return word === 'None' ? null : word === 'True';
  }

  protected override unescape(quoted: string): string {
    if (quoted.startsWith("'")) this.slips.add('single_quotes');
    return quoted.slice(1, -1).replace(escapeOrControl, (raw, escape?: string) => {
      if (escape === undefined) {
        this.slips.add('raw_control_character');
        return raw;
      }
      if (!/^["\\/bfnrtu]/.test(escape)) this.slips.add('json5_escape');
      const char = unescaped(escape);
      if (char !== undefined) return char;
      throw new JsonFault('syntax', say('json_stray_backslash', { place: this.place() }));
    });
  }

  protected override acceptsNumber(literal: string): boolean {
    // One that prints another way is read by hand, and noted.
    return String(Number(literal)) === literal && super.acceptsNumber(literal);
  }

  private atQuote(): boolean {
    return this.text[this.position] === '"' || this.text[this.position] === "'";
  }

  private looseNumber(written: string): Json {
    const unsigned = written.replace(/^[+-]/, '');
    const digits = /^0x/i.test(unsigned)
      ? String(BigInt(unsigned))
      : unsigned.replace(/^\./, '0.').replace(/\.(?!\d)/, '');
    const strict = written.startsWith('-') ? `-${digits}` : digits;
    if (strict !== written) this.slips.add('json5_number');
    const value = this.number(strict);
    if (typeof value === 'number' && String(value) !== written) this.respelled.add(value);
    return value;
  }
}

/** Undefined where JSON5 would change what was more likely a path or a pattern: C:\dir, D:\videos, C:\x64, \d+. */
function unescaped(escape: string): string | undefined {
  if (/^[\r\n\u2028\u2029]/.test(escape)) return '';
  if (!/^[ux]./.test(escape)) return escapes[escape];
  const char = String.fromCharCode(parseInt(escape.slice(1), 16));
  return escape.startsWith('u') || /\p{Cc}/u.test(char) ? char : undefined;
}
