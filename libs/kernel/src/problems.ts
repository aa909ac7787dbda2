import type { ErrorCode, Failure } from './errors.js';
import { isObject, objectIn } from './json/value.js';
import { limits } from './limits.js';
import { fail, type Err } from './result.js';
import { sentenceOf, type Sentence } from './sentence.js';
import { say } from './sentences.js';
import { shorten } from './text.js';

export type Path = readonly (string | number)[];

/** Something wrong or doubtful at one place in a document. */
export type Problem = Sentence & { path: string };

export function formatPath(path: Path): string {
  const steps = path.map((step, index) => {
    if (typeof step === 'number') return `[${step}]`;
    if (!/^[\p{L}\p{N}_$-]{1,100}$/u.test(step)) return `[${JSON.stringify(shorten(step, 100))}]`;
    return index === 0 ? step : `.${step}`;
  });
  return steps.join('');
}

export const problemAt = (path: Path, text: string | Sentence): Problem => ({
  path: formatPath(path),
  ...sentenceOf(text),
});

/** Gathers what a check finds, so that one answer names every fault. */
export class Findings {
  readonly problems: Problem[] = [];
  readonly warnings: Problem[] = [];

  refuse(path: Path, text: string | Sentence): void {
    this.problems.push(problemAt(path, text));
  }

  warn(path: Path, text: string | Sentence): void {
    if (this.warnings.length < limits.warningsShownMax) this.warnings.push(problemAt(path, text));
  }
}

/** Up to this many warnings of one kind are each worth reading. */
const alikeShownMax = 3;

/** Of many warnings of one kind, the first stands for all. `more` counts the rest. */
export function sumUp(warnings: readonly Problem[]): (Problem & { more: number })[] {
  const kindOf = ({ message, wording }: Sentence): string => {
    const { note } = wording?.values ?? {};
    return typeof note === 'object' && !Array.isArray(note) ? kindOf(note) : (wording?.code ?? message);
  };
  const kinds = new Map<string, Problem[]>();
  for (const warning of warnings) {
    const kind = kindOf(warning);
    (kinds.get(kind) ?? kinds.set(kind, []).get(kind))?.push(warning);
  }
  return [...kinds.values()].flatMap((alike) => {
    const shown = alike.length > alikeShownMax ? alike.slice(0, 1) : alike;
    return shown.map((warning) => ({ ...warning, more: alike.length - shown.length }));
  });
}

export function failWithProblems(
  code: ErrorCode,
  lead: string | Sentence,
  problems: readonly Problem[],
): Err<Failure> {
  const shown = problems.slice(0, limits.problemsShownMax);
  const lines = shown.map(({ path, ...rest }) => {
    const problem = sentenceOf(rest);
    return path ? say('problem_at', { path, problem }) : problem;
  });
  if (problems.length > shown.length)
    lines.push(say('more_problems', { count: problems.length - shown.length }));
  return fail(code, say('problem_list', { lead, problems: lines }), { problems: shown });
}

/** What `failWithProblems` put into a failure. Any other has none. */
export function problemsOf(failure: Failure | undefined): Problem[] {
  const details = failure?.details;
  return isObject(details) && Array.isArray(details.problems) ? (details.problems as Problem[]) : [];
}

/** For callers, models and records, which get English alone. */
export function withoutWording(failure: Failure): Failure {
  const { code, message, details } = failure;
  const problems = problemsOf(failure).map(({ wording: _wording, ...problem }) => problem);
  return fail(code, message, problems.length > 0 ? { ...objectIn(details), problems } : details).error;
}
