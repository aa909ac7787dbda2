import { Decimal } from 'decimal.js';
import { err, limits, numberFrom, ok, type JsonNumber, type Result, type Sentence } from '#kernel';
import { say } from '../sentences.js';

const Wide = Decimal.clone({ precision: 120, rounding: Decimal.ROUND_HALF_UP });
// Fewer than are carried, so that 1/3*3 comes back to 1.
const fractionDigitsShown = 15;

/** Drops the guard digits, before a step that would make much of their error, as floor(100/3*3) would. */
const settled = (value: Decimal): Decimal => value.toSignificantDigits(110);

type Operation = (...values: Decimal[]) => Decimal;
const unary = (apply: (value: Decimal) => Decimal): [number, number, Operation] => [
  1,
  1,
  (value) => apply(value),
];

/** Each with the least and the most arguments that it takes. */
const functions = new Map<string, [number, number, Operation]>([
  ['abs', unary((x) => x.abs())],
  ['sqrt', unary((x) => x.sqrt())],
  ['floor', unary((x) => settled(x).floor())],
  ['ceil', unary((x) => settled(x).ceil())],
  [
    'round',
    [
      1,
      2,
      (x, places = new Wide(0)) => settled(x).toNearest(Wide.pow(10, places.trunc().clamp(-100, 100).neg())),
    ],
  ],
  ['min', [1, Infinity, (...values) => Wide.min(...values)]],
  ['max', [1, Infinity, (...values) => Wide.max(...values)]],
  ['pow', [2, 2, (x, y) => x.pow(y)]],
  ['exp', unary((x) => (x.abs().gt(1000) ? new Wide(Infinity) : x.exp()))],
  ['ln', unary((x) => x.ln())],
  ['log10', unary((x) => x.log(10))],
]);
export const functionNames = [...functions.keys()];

const constants = new Map([
  ['pi', Wide.acos(-1)],
  ['e', Wide.exp(1)],
]);

const sum = (a: Decimal, b: Decimal): Decimal => (settled(a).eq(settled(b).neg()) ? new Wide(0) : a.plus(b));

const operators = new Map<string, { binds: number; apply: Operation }>([
  ['+', { binds: 1, apply: (a, b) => sum(a, b) }],
  ['-', { binds: 1, apply: (a, b) => sum(a, b.neg()) }],
  ['*', { binds: 2, apply: (a, b) => a.times(b) }],
  ['/', { binds: 2, apply: (a, b) => a.div(b) }],
  ['%', { binds: 2, apply: (a, b) => settled(a).mod(settled(b)) }],
  ['^', { binds: 3, apply: (a, b) => a.pow(b) }],
]);

class Mistake extends Error {
  constructor(readonly sentence: Sentence) {
    super(sentence.message);
  }
}

export function calculate(expression: string): Result<JsonNumber, Sentence> {
  if (expression.length > limits.expressionCharsMax)
    return err(say('expression_too_long', { max: limits.expressionCharsMax }));
  const plain = expression
    // Only full-width forms: normalising everything would turn 2³ into 23.
    .replace(/[！-～]/g, (char) => char.normalize('NFKC'))
    .replaceAll('**', '^')
    .replaceAll('×', '*')
    .replaceAll('÷', '/')
    .replaceAll('−', '-')
    .replaceAll('π', 'pi')
    .toLowerCase();
  if ((plain.match(/\^|pow|exp|ln|log10|sqrt/g)?.length ?? 0) > limits.expressionSlowStepsMax) {
    return err(say('expression_too_slow', { max: limits.expressionSlowStepsMax }));
  }
  try {
    const value = new Parser(plain.match(/(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|[a-z]\w*|\S/g) ?? []).whole();
    const shown = value.toSignificantDigits(Math.max(0, value.e + 1) + fractionDigitsShown);
    return ok(numberFrom(shown.isZero() ? '0' : shown.toFixed()) ?? 0);
  } catch (error) {
    if (error instanceof Mistake) return err(error.sentence);
    throw error;
  }
}

class Parser {
  private next = 0;

  constructor(private readonly tokens: readonly string[]) {}

  whole(): Decimal {
    const value = this.expression(1);
    if (this.next < this.tokens.length) throw this.expected(say('expression_operator'));
    return value;
  }

  private expression(bindsAtLeast: number): Decimal {
    let left = finite(this.operand());
    for (;;) {
      const symbol = this.tokens[this.next] ?? '';
      const operator = operators.get(symbol);
      if (!operator || operator.binds < bindsAtLeast) return left;
      this.next++;
      const right = this.expression(symbol === '^' ? operator.binds : operator.binds + 1);
      if ('/%'.includes(symbol) && right.isZero()) throw new Mistake(say('divides_by_zero'));
      left = finite(operator.apply(left, right));
    }
  }

  private operand(): Decimal {
    // A sign binds less tightly than ^, so -2^2 is -4.
    if (this.take('-')) return this.expression(3).neg();
    if (this.take('+')) return this.expression(3);
    if (this.take('(')) return this.closed(this.expression(1));
    const token = this.tokens[this.next] ?? '';
    const value = /^\.?\d/.test(token) ? new Wide(token) : constants.get(token);
    if (value && this.take(token)) return value;
    const call = functions.get(token);
    if (call && this.take(token)) return this.call(token, call);
    throw this.expected(say('expression_operand', { functions: functionNames }));
  }

  private call(name: string, [least, most, apply]: [number, number, Operation]): Decimal {
    if (!this.take('(')) throw this.expected('"("');
    const values = [this.expression(1)];
    while (this.take(',')) values.push(this.expression(1));
    if (values.length < least || values.length > most) throw new Mistake(say('wrong_value_count', { name }));
    return this.closed(apply(...values));
  }

  private closed(value: Decimal): Decimal {
    if (!this.take(')')) throw this.expected('")"');
    return value;
  }

  private take(token: string): boolean {
    if (this.tokens[this.next] !== token) return false;
    this.next++;
    return true;
  }

  private expected(what: string | Sentence): Mistake {
    const found = this.tokens[this.next];
    return new Mistake(
      found === undefined
        ? say('expression_ends_early', { what })
        : say('expression_unexpected', { what, found: found.slice(0, 20) }),
    );
  }
}

function finite(value: Decimal): Decimal {
  if (value.isFinite() && Math.abs(value.e) < 100) return value;
  throw new Mistake(value.isNaN() ? say('no_real_value') : say('value_too_large'));
}
