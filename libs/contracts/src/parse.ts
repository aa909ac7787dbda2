import type { z } from 'zod';
import {
  failWithProblems,
  limits,
  ok,
  problemAt,
  type Problem,
  type Result,
  type Sentence,
  type Wording,
} from '#kernel';
import { recognize, say } from './sentences.js';

/** Checks a request against its contract, and names every fault by its path. */
export function parseRequest<T>(schema: z.ZodType<T>, input: unknown): Result<T> {
  const parsed = schema.safeParse(input, { error: (issue) => plainMessage(issue)?.message });
  if (parsed.success) return ok(parsed.data);
  const problems = parsed.error.issues.flatMap(problemsOf);
  for (const problem of problems.slice(0, limits.problemsShownMax))
    problem.wording ??= recognize(problem.message).wording;
  return failWithProblems('invalid_request', say('request_not_valid'), problems);
}

const types: Readonly<Record<string, Sentence>> = {
  array: say('must_be_list'),
  object: say('must_be_object'),
  record: say('must_be_object'),
  int: say('must_be_whole'),
  boolean: say('must_be_choice', { choices: ['true', 'false'] }),
  string: say('must_be_string'),
  number: say('must_be_number'),
};

function plainMessage(issue: z.core.$ZodRawIssue): Sentence | undefined {
  if (issue.code === 'invalid_value') return say('must_be_choice', { choices: issue.values.map(String) });
  if (issue.code !== 'invalid_type') return undefined;
  if (issue.input === undefined) return say('field_required');
  const problem = types[issue.expected] ?? { message: `must be a ${issue.expected}` };
  return issue.input === null ? say('and_is_empty', { problem }) : problem;
}

function problemsOf(issue: z.core.$ZodIssue): Problem[] {
  const path = issue.path.filter((step) => typeof step !== 'symbol');
  if (issue.code === 'invalid_key') return [problemAt(path, issue.issues[0]?.message ?? issue.message)];
  if (issue.code === 'custom')
    return [
      problemAt(path, { message: issue.message, wording: issue.params?.wording as Wording | undefined }),
    ];
  if (issue.code !== 'unrecognized_keys') return [problemAt(path, issue.message)];
  return issue.keys
    .slice(0, limits.problemsShownMax)
    .map((key) => problemAt([...path, key], say('unknown_field')));
}
