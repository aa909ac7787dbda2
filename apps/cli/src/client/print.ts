import { problemsOf, writeJson, type Failure, type Problem } from '#kernel';
import { exitCodes } from '../exit.js';
import type { Answer } from './request.js';

/** Results and descriptions are other people's text, which must not drive the terminal. */
export const inert = (text: string): string =>
  text.replace(/(?![\n\t])\p{Cc}/gu, (char) =>
    char === '\r' ? '' : `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );

/** For a line that arrives in pieces. */
export const sayPart = (text: string): void => void process.stdout.write(inert(text));

export const say = (text: string): void => void process.stdout.write(`${inert(text)}\n`);

/** For what is not the command's output: progress, warnings and errors. */
export const remark = (text: string): void => void process.stderr.write(`${inert(text)}\n`);

export const describeProblem = ({ path, message }: Problem): string =>
  path ? `${path}: ${message}` : message;

type Locate = (problem: Problem) => Problem;

function describeFailure(failure: Failure, locate: Locate = (problem) => problem): string {
  const { code, message } = failure;
  const problems = problemsOf(failure);
  const [first] = problems;
  if (!first) return `${code}: ${message}`;
  const lead = message.slice(0, message.indexOf(describeProblem(first))).trim();
  const more = /; (and \d+ more)\.$/.exec(message)?.slice(1) ?? [];
  return [`${code}: ${lead}`, ...problems.map(locate).map(describeProblem), ...more].join('\n  ');
}

/** Prints an answer as JSON or through `show`, and sets the exit code from it. */
export function print<T>(
  answer: Answer<T>,
  { json, locate }: { json?: boolean; locate?: Locate },
  show?: (value: T) => void,
): void {
  if (answer.error) process.exitCode = exitCodes.failed;
  if (json) say(writeJson(answer));
  else if (answer.error) remark(`toolgate: ${describeFailure(answer.error, locate)}`);
  else show?.(answer as T);
}
