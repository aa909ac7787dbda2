import type { BuiltinName } from '#contracts';
import {
  err,
  ok,
  problemAt,
  type Json,
  type JsonObject,
  type Problem,
  type Result,
  type Sentence,
} from '#kernel';
import type { Send } from '../exchange.js';
import { say } from '../sentences.js';
import { calculate, functionNames } from './calculate.js';
import { currentTime } from './current-time.js';

interface Builtin {
  /** Used where the manifest gives none. */
  readonly description: string;
  readonly parameters: JsonObject;
  /** The one argument that it reads. */
  readonly argument: string;
  /** Has no effect on anything, so it can run before the record is written. */
  readonly run: (argument: Json | undefined) => Result<Json, Sentence>;
}

export const builtins: Readonly<Record<BuiltinName, Builtin>> = {
  calculate: {
    description:
      'Evaluates an arithmetic expression in decimal, so sums of money are exact. Use it for any calculation ' +
      'instead of working it out yourself. Not for units, dates or algebra. Returns { value }.',
    parameters: {
      type: 'object',
      properties: {
        expression: {
          type: 'string',
          description: `For example (19.99 + 5) * 3. Has + - * / % ^, parentheses, pi, e and ${functionNames.join(', ')}.`,
        },
      },
      required: ['expression'],
    },
    argument: 'expression',
    run(expression) {
      const value =
        typeof expression === 'string' ? calculate(expression) : err(say('expression_not_string'));
      return value.ok ? ok({ value: value.value }) : value;
    },
  },
  get_current_time: {
    description:
      'Tells the current date and time in a time zone. Use it whenever the answer depends on today or now. ' +
      'Returns the ISO 8601 time with its offset, the date, the weekday and the Unix time.',
    parameters: {
      type: 'object',
      properties: {
        timezone: {
          type: 'string',
          description: 'An IANA name such as Asia/Shanghai. The default is UTC.',
          default: 'UTC',
        },
      },
    },
    argument: 'timezone',
    run: (timezone) => currentTime(typeof timezone === 'string' && timezone ? timezone : 'UTC', new Date()),
  },
};

export function prepareBuiltin(name: BuiltinName, args: JsonObject): Result<Send, Problem[]> {
  const { argument, run } = builtins[name];
  const result = run(args[argument]);
  if (!result.ok) return err([problemAt([argument], result.error)]);
  return ok(() => Promise.resolve({ kind: 'reply', body: { kind: 'value', value: result.value } }));
}
