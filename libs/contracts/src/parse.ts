import type { z } from 'zod';
import { failWithProblems, limits, ok, problemAt, type Problem, type Result } from '#kernel';

/** Checks a request against its contract, and names every fault by its path. */
export function parseRequest<T>(schema: z.ZodType<T>, input: unknown): Result<T> {
  const parsed = schema.safeParse(input, { error: plainMessage });
  if (parsed.success) return ok(parsed.data);
  return failWithProblems(
    'invalid_request',
    'The request is not valid.',
    parsed.error.issues.flatMap(problemsOf),
  );
}

function plainMessage(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === 'invalid_value')
    return `must be ${issue.values.map((value) => String(value)).join(' or ')}`;
  if (issue.code !== 'invalid_type') return undefined;
  if (issue.input === undefined) return 'is required';
  const names: Record<string, string> = {
    array: 'a list',
    object: 'an object',
    record: 'an object',
    int: 'a whole number',
    boolean: 'true or false',
  };
  return `must be ${names[issue.expected] ?? `a ${issue.expected}`}${issue.input === null ? ', and is empty' : ''}`;
}

function problemsOf(issue: z.core.$ZodIssue): Problem[] {
  const path = issue.path.filter((step) => typeof step !== 'symbol');
  if (issue.code === 'invalid_key') return [problemAt(path, issue.issues[0]?.message ?? issue.message)];
  if (issue.code !== 'unrecognized_keys') return [problemAt(path, issue.message)];
  return issue.keys
    .slice(0, limits.problemsShownMax)
    .map((key) => problemAt([...path, key], 'is an unknown field'));
}
