import { mapScalars, writeJson, type Json } from '#kernel';
import { compilePattern, type Pattern } from '../pattern.js';
import { bare, fold, type Readable, type Step } from './readings.js';

/** Where the value may go on beyond the operand. */
export interface Open {
  readonly before?: boolean;
  readonly after?: boolean;
}

/** Stands for the rest of the value, so that `rm ` keeps its space as a prefix, and `/.` its dot. */
const rest = 'qzqz';

function readPart(step: Step, text: string, { before, after }: Open): string {
  // Else "ends with a slash" would hold for everything.
  if (step === bare && before) return text;
  const [start, end] = [before ? rest : '', after ? rest : ''];
  const read = step(start + text + end);
  const inner = read.slice(start.length, read.length - end.length);
  return read.startsWith(start) && read.endsWith(end) && (inner || !(start + end)) ? inner : text;
}

/** A rule's operand, with each of its readings worked out once. */
abstract class Operand<T extends Operand<T>> implements Readable<T> {
  private readonly known = new Map<Step, T>();

  after(step: Step): T {
    const read = this.known.get(step) ?? this.read(step);
    this.known.set(step, read);
    return read;
  }

  protected abstract read(step: Step): T;
}

/** A value, or a list of them. */
export class Literal extends Operand<Literal> {
  constructor(
    readonly value: Json,
    private readonly open: Open,
  ) {
    super();
  }

  protected read(step: Step): Literal {
    const value = mapScalars(this.value, (item) =>
      typeof item === 'string' ? readPart(step, item, this.open) : item,
    );
    return writeJson(value) === writeJson(this.value) ? this : new Literal(value, this.open);
  }
}

/** A class, other syntax with letters in it, or a run of plain characters. */
const patternParts =
  /(\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\])|\\[pPx]\{[^}]*\}|\\(?:[pP]\w|\w)|\(\?P?<\w+>|\(\?[\w-]*:?|\{[\d,]+\}|((?:\\\W|[^\\^$.|?*+()[{])+)/gsu;

const escaped = (text: string): string => text.replace(/[\\^$.|?*+()[\]{}]/g, '\\$&');

/** Those that a step may turn into others: full-width ASCII, a full-width space and a backslash. */
const changing = [
  ...Array.from({ length: 94 }, (_, index) => String.fromCharCode(0xff01 + index)),
  '\u3000',
  '\\',
];

/** A regular expression. A step is applied to the plain text in it, so that it still matches what it spells out. */
export class Expression extends Operand<Expression> {
  constructor(
    private readonly source: string,
    readonly pattern: Pattern,
  ) {
    super();
  }

  protected read(step: Step): Expression {
    const source = this.source.replace(patternParts, (part, set?: string, run?: string, at: number = 0) => {
      if (set) return set.startsWith('[^') ? set : widened(set, step);
      if (!run) return part;
      const text = run.replace(/\\(.)/gsu, '$1');
      const open = { before: this.source[at - 1] !== '^', after: this.source[at + run.length] !== '$' };
      const read = readPart(step, text, open);
      return read === text ? run : escaped(read);
    });
    if (source === this.source && step !== fold) return this;
    const compiled = [source, this.source]
      .map((one) => compilePattern(one, { anyCase: step === fold }))
      .find(({ ok }) => ok);
    return compiled?.ok ? new Expression(source, compiled.value) : this;
  }
}

/** A class that takes `，` also takes the `,` that it is read as. */
function widened(set: string, step: Step): string {
  const changed = changing.filter((char) => step(char) !== char && step(char) !== '');
  const pattern = changed.length > 0 && compilePattern(set);
  const twins = changed.filter((char) => pattern && pattern.ok && pattern.value.test(char)).map(step);
  return twins.length > 0 ? `(?:${[set, ...twins.map(escaped)].join('|')})` : set;
}
