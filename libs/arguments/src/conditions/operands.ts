import { mapScalars, writeJson, type Json } from '#kernel';
import { compilePattern, type Pattern } from '../pattern.js';
import { bare, decode, fold, pathWithoutQuery, withoutQuery, type Readable, type Step } from './readings.js';

/** Where the value may go on beyond the operand. */
export interface Open {
  readonly before?: boolean;
  readonly after?: boolean;
  /** An operand of signs alone, such as `//` or `%2f`, is about that very spelling, and stays as it is. */
  readonly keepsSigns?: boolean;
}

/** Stands for the rest of the value, so that `rm ` keeps its space as a prefix, and `/.` its dot. */
const rest = 'qzqz';

function readPart(step: Step, text: string, { before, after, keepsSigns }: Open): string {
  // Else "ends with a slash" would hold for everything.
  if (step === bare && before) return text;
  const [start, end] = [before ? rest : '', after ? rest : ''];
  const read = step(start + text + end);
  const inner = read.slice(start.length, read.length - end.length);
  if (keepsSigns && !/[\p{L}\d]/u.test(inner)) return text;
  return read.startsWith(start) && read.endsWith(end) && (inner || !(start + end)) ? inner : text;
}

/** A rule's operand, with each of its readings worked out once. */
abstract class Operand<T extends Operand<T>> implements Readable<T> {
  private readonly known = new Map<Step, T | undefined>();

  after(step: Step): T | undefined {
    if (!this.known.has(step)) {
      const isBeside = (step === withoutQuery || step === pathWithoutQuery) && this.isAboutQuery();
      this.known.set(step, isBeside ? undefined : this.read(step));
    }
    return this.known.get(step);
  }

  protected abstract read(step: Step): T;
  protected abstract isAboutQuery(): boolean;
}

/** A value, or a list of them. */
export class Literal extends Operand<Literal> {
  constructor(
    readonly value: Json,
    private readonly open: Open,
  ) {
    super();
  }

  protected isAboutQuery(): boolean {
    return /[?#=&]/.test(writeJson(this.value));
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
    /** It is enough for any reading to match. */
    private readonly loose: boolean,
  ) {
    super();
  }

  protected isAboutQuery(): boolean {
    return /\\\?|\[\?\]|[#=&]/.test(this.source);
  }

  protected read(step: Step): Expression {
    const source = this.source.replace(patternParts, (part, set?: string, run?: string, at: number = 0) => {
      if (set ?? (part === '\\S' && step === decode))
        return this.loose || part.startsWith('[^') ? part : widened(part, step);
      if (!run) return part;
      const text = run.replace(/\\(.)/gsu, '$1');
      const [previous = '|', next = '|'] = [this.source[at - 1], this.source[at + run.length]];
      const keepsSigns = this.loose && '|(:^'.includes(previous) && '|)$+*?{'.includes(next);
      const open = { before: previous !== '^', after: next !== '$', keepsSigns };
      const read = readPart(step, text, open);
      return read === text ? run : escaped(read);
    });
    if (source === this.source && step !== fold) return this;
    const options = { anyCase: step === fold };
    const rewritten = compilePattern(source, options);
    const compiled = rewritten.ok ? rewritten : compilePattern(this.source, options);
    return compiled.ok ? new Expression(source, compiled.value, this.loose) : this;
  }
}

/** A class that takes `，` also takes the `,` that it is read as, and one that takes escapes takes the text of a name. */
function widened(set: string, step: Step): string {
  const changed =
    step === decode ? ['%'] : changing.filter((char) => step(char) !== char && step(char) !== '');
  const pattern = changed.length > 0 && compilePattern(set);
  const taken = changed.filter((char) => pattern && pattern.ok && pattern.value.test(char));
  const twins = taken.map((char) => (step === decode ? '[^\\x00-\\x1f\\x21-\\x7f]' : escaped(step(char))));
  return twins.length > 0 ? `(?:${[set, ...twins].join('|')})` : set;
}
