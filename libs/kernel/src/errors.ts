import type { Json } from './json/value.js';
import type { Sentence } from './sentence.js';

/** Every error code, with its HTTP status and a meaning that holds no payload. */
export const errorCodes = {
  unknown_tool: { http: 404, meaning: 'The tool does not exist, or the caller may not use it.' },
  denied: { http: 403, meaning: "The caller's roles do not allow this call." },
  invalid_arguments: { http: 422, meaning: 'The arguments do not fit the tool.' },
  approval_rejected: { http: 403, meaning: 'An approver rejected the call.' },
  approval_expired: { http: 403, meaning: 'Nobody decided on the call in time.' },
  idempotency_conflict: { http: 409, meaning: 'The Idempotency-Key was used for another call.' },
  rate_limited: { http: 429, meaning: 'The caller is past a rate limit.' },
  circuit_open: { http: 503, meaning: 'The tool kept failing, and is being rested.' },
  queue_timeout: { http: 503, meaning: 'The call waited too long for a worker.' },
  overloaded: { http: 503, meaning: 'There was no room for the call.' },
  audit_unavailable: { http: 503, meaning: 'The call could not be recorded, so it did not run.' },
  upstream_error: { http: 502, meaning: 'The upstream answered with an error.' },
  upstream_unreachable: { http: 502, meaning: 'The upstream could not be reached.' },
  timeout: { http: 504, meaning: 'The upstream did not answer before the deadline.' },
  interrupted: {
    http: 502,
    meaning: 'The call may have reached the upstream, and its outcome is not known.',
  },
  input_refused: { http: 400, meaning: "A message matched one of the agent's refusePatterns." },
  unauthenticated: { http: 401, meaning: 'The key is missing or not valid.' },
  forbidden: { http: 403, meaning: 'The caller lacks the role for this.' },
  not_found: { http: 404, meaning: 'There is no such thing.' },
  invalid_request: { http: 400, meaning: 'The request is malformed.' },
  conflict: { http: 409, meaning: 'The request does not fit the present state.' },
  too_large: { http: 413, meaning: 'The input is past a limit.' },
  too_slow: { http: 422, meaning: 'The query is past its time limit.' },
  unavailable: { http: 503, meaning: 'The database cannot be reached, or takes no writes.' },
  internal_error: { http: 500, meaning: 'Toolgate failed. Its log has the cause.' },
} as const;

export type ErrorCode = keyof typeof errorCodes;

/** Clients and proxies try these again by themselves. */
export const invitesRetry = (code: ErrorCode): boolean => [429, 503].includes(errorCodes[code].http);

/** The errors that a tool answers for. Refusals of permission, limits and the queue say nothing of it. */
export const failureCodes: readonly ErrorCode[] = [
  'upstream_error',
  'upstream_unreachable',
  'timeout',
  'interrupted',
  'circuit_open',
];

export type Failure = Sentence & { code: ErrorCode; details?: Json };

/** A fault that the operator can mend, shown as one line with no stack trace. */
export class OperatorError extends Error {}

/** The `code` that Node's and Postgres's errors carry. */
export function codeOf(error: unknown): string | undefined {
  const code = typeof error === 'object' && error !== null && 'code' in error ? error.code : undefined;
  return typeof code === 'string' ? code : undefined;
}

export function messageOf(error: unknown): string {
  // A failed connection to several addresses has a code and an empty message.
  return (error instanceof Error && error.message) || (codeOf(error) ?? String(error));
}
