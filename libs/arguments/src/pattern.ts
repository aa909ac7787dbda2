import { RE2JS } from 're2js';
import { err, limits, messageOf, ok, type Result, type Sentence } from '#kernel';
import { say } from './sentences.js';

/** A user's regular expression, matched in linear time. */
export interface Pattern {
  /** The instructions that it compiled to. */
  readonly size: number;
  /** The most steps that testing `text` can take. */
  cost(text: string): number;
  /** Whether it matches anywhere in `text`. Undefined where finding out could take too long. */
  test(text: string): boolean | undefined;
}

const categories: Readonly<Record<string, string>> = {
  Letter: 'L',
  Uppercase_Letter: 'Lu',
  Lowercase_Letter: 'Ll',
  Mark: 'M',
  Number: 'N',
  Decimal_Number: 'Nd',
  Punctuation: 'P',
  Symbol: 'S',
  Separator: 'Z',
};

/** RE2 spells \p{Script=Han} as \p{Han}, and \p{Letter} as \p{L}. */
const shortenProperties = (source: string): string =>
  source.replace(
    /\\\\|(\\[pP]\{)(?:(?:Script|sc|General_Category|gc)=)?(\w+)\}/g,
    (whole, start?: string, name: string = '') =>
      start ? `${start}${Object.hasOwn(categories, name) ? categories[name] : name}}` : whole,
  );

/** In JSON Schema a dot matches no kind of line break, and in RE2 every kind but \n. Its flag `s` asks for all. */
const narrowDots = (source: string): string =>
  /\(\?[a-zA-Z]*s/.test(source)
    ? source
    : source.replace(/\\Q.*?\\E|\\.|\[(?:\[:\w+:\]|\\.|[^\]\\])*\]?|\./gs, (token) =>
        token === '.' ? '[^\\n\\r\\u2028\\u2029]' : token,
      );

export function compilePattern(
  source: string,
  { anyCase = false, inSchema = false } = {},
): Result<Pattern, Sentence> {
  if (source.length > limits.patternCharsMax)
    return err(say('pattern_too_long', { max: limits.patternCharsMax }));
  try {
    const expression = RE2JS.compile(
      RE2JS.translateRegExp(shortenProperties(inSchema ? narrowDots(source) : source)),
      anyCase ? RE2JS.CASE_INSENSITIVE : 0,
    );
    const size = expression.programSize();
    if (size > limits.patternSizeMax) return err(say('pattern_too_slow'));
    const cost = (text: string): number => size * text.length;
    return ok({
      size,
      cost,
      test: (text) => (cost(text) > limits.patternStepsMax ? undefined : expression.test(text)),
    });
  } catch (error) {
    return err(say('pattern_unusable', { cause: messageOf(error) }));
  }
}

/** The patterns of one schema, each compiled once. */
export class Patterns {
  private readonly known = new Map<string, Result<Pattern, Sentence>>();

  constructor(private room: number = limits.schemaPatternsSizeMax) {}

  compile(source: string): Result<Pattern, Sentence> {
    const known = this.known.get(source);
    if (known) return known;
    if (this.room <= 0) return err(say('too_many_patterns'));
    const pattern = compilePattern(source, { inSchema: true });
    if (pattern.ok) this.room -= pattern.value.size;
    this.known.set(source, pattern);
    return pattern;
  }
}
