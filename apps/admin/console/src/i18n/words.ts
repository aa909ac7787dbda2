import type { Reason, TamperReason } from '#contracts';
import type { ErrorCode } from '#kernel';
import { t, type Phrase } from './index.js';

export type Tone = 'good' | 'bad' | 'warn' | 'busy' | 'plain';

/** Every status, state, verdict and decision, with the only colour that it gets. */
const states: Readonly<Record<string, readonly [Phrase, Tone]>> = {
  succeeded: ['Succeeded', 'good'],
  failed: ['Failed', 'bad'],
  refused: ['Refused', 'warn'],
  unknown: ['Unknown', 'bad'],
  cancelled: ['Cancelled', 'plain'],
  queued: ['Queued', 'busy'],
  running: ['Running', 'busy'],
  awaiting_approval: ['Awaiting approval', 'busy'],
  skipped: ['Skipped', 'plain'],
  held: ['Held', 'warn'],
  candidate: ['Candidate', 'busy'],
  stable: ['Stable', 'good'],
  superseded: ['Superseded', 'plain'],
  rolled_back: ['Rolled back', 'bad'],
  retired: ['Retired', 'plain'],
  disabled: ['Disabled', 'warn'],
  not_served: ['Not served', 'warn'],
  vanished: ['Gone upstream', 'bad'],
  paused: ['Paused', 'warn'],
  promoted: ['Promoted', 'good'],
  healthy: ['Healthy', 'good'],
  unhealthy: ['Unhealthy', 'bad'],
  inconclusive: ['Not enough data', 'plain'],
  allow: ['Allow', 'good'],
  ask: ['Ask', 'busy'],
  deny: ['Deny', 'bad'],
  invalid: ['Invalid', 'warn'],
  undecidable: ['Cannot tell', 'plain'],
  new: ['New', 'good'],
  changed: ['Changed', 'warn'],
  left_out: ['Left out', 'plain'],
  unchanged: ['Unchanged', 'plain'],
  active: ['Active', 'good'],
  revoked: ['Revoked', 'plain'],
  expired: ['Expired', 'plain'],
  breaking: ['Breaking', 'bad'],
  loosened: ['Loosened', 'warn'],
  unmasked: ['Mask lost', 'bad'],
  down: ['Down', 'bad'],
  stalled: ['Stalled', 'bad'],
  failing: ['Failing', 'warn'],
  busy: ['Busy', 'busy'],
  trial: ['Trial', 'plain'],
  cached: ['Cached', 'plain'],
  degraded: ['Degraded', 'warn'],
  truncated: ['Cut', 'warn'],
  erased: ['Erased', 'plain'],
};

export const toneOf = (state: string): Tone => states[state]?.[1] ?? 'plain';

const others: Readonly<Record<string, Phrase>> = {
  read: 'Read',
  idempotent: 'Idempotent',
  write: 'Write',
  inline: 'Inline',
  upstream: 'Upstream',
  tool: 'Tool',
  group: 'Group',
  role: 'Role',
  principal: 'Principal',
  key: 'Key',
  rollout: 'Rollout',
  agent: 'Agent',
  sso_mapping: 'SSO mapping',
  session: 'Session',
  audit: 'Audit',
  secret_key: 'Secret key',
  created: 'Created',
  updated: 'Updated',
  version_created: 'New version',
  version_retired: 'Version retired',
  released: 'Released',
  pause: 'Pause',
  resume: 'Resume',
  advance: 'Advance',
  promote: 'Promote',
  abort: 'Roll back',
  started: 'Started',
  advanced: 'Advanced',
  resumed: 'Resumed',
  rotated: 'Rotated',
  approval_requested: 'Held for approval',
  approved: 'Approved',
  rejected: 'Rejected',
  refused_at_start: 'Refused when its turn came',
  attempted: 'Attempt',
  repeated: 'Asked for again with its key',
  cancel_requested: 'Asked to cancel',
  runner_lost: 'Its process was lost',
  accepted_upstream: 'Accepted by its upstream',
  handed_back: 'Back in the queue',
  late_outcome: 'Outcome learnt late',
  waiting_for_steps: 'Waited for steps',
  rest: 'REST',
  mcp: 'MCP',
  chat: 'Chat',
  playground: 'Playground',
  number_from_string: 'text read as a number',
  boolean_from_string: 'text read as true or false',
  null_from_string: 'text read as null',
  json_from_string: 'text read as JSON',
  string_from_number: 'number read as text',
  string_from_boolean: 'true or false read as text',
  filler_dropped: 'filler left out',
  full_width_punctuation: 'full-width punctuation',
  trailing_comma: 'trailing comma',
  single_quotes: 'single quotes',
  unquoted_key: 'key without quotes',
  code_fence: 'code fence',
  double_encoded: 'encoded twice',
};

/** A word of the API, as people read it. One that this console does not know stays as it is. */
export function word(name: string): string {
  const phrase = states[name]?.[0] ?? others[name];
  return phrase ? t(phrase) : name;
}

export const reasons: Readonly<Record<Reason, Phrase>> = {
  allowed: 'Allowed by a rule',
  needs_approval: 'Allowed, once a person approves',
  no_such_tool: 'No tool has this name',
  not_granted: 'No rule of the caller grants this tool',
  disabled: 'The tool is disabled',
  not_released: 'No version is released',
  no_such_version: 'That version cannot be pinned',
  invalid_arguments: 'The arguments do not fit the tool',
  denied_by_rule: 'Denied by a rule',
  no_allow_matched: 'No allow rule matches these arguments',
  key_ended: 'The key was revoked or expired',
  check_failed: 'The call could not be checked',
};

const causes: Readonly<Partial<Record<ErrorCode, Phrase>>> = {
  unknown_tool: 'Unknown or ungranted tool',
  denied: 'Denied by a rule',
  invalid_arguments: 'Invalid arguments',
  approval_rejected: 'Rejected by an approver',
  approval_expired: 'Nobody approved in time',
  idempotency_conflict: 'Idempotency key reused',
  rate_limited: 'Rate limited',
  circuit_open: 'Breaker open',
  queue_timeout: 'Waited too long in the queue',
  overloaded: 'Overloaded',
  audit_unavailable: 'Could not be recorded',
  upstream_error: 'Upstream error',
  upstream_unreachable: 'Upstream unreachable',
  timeout: 'Timed out',
  interrupted: 'Interrupted',
  too_large: 'Too large',
};

export const callErrorCodes = Object.keys(causes);

/** Those that only end an agent's run. */
const causesOfRuns: typeof causes = {
  input_refused: 'The agent does not take this request',
  unauthenticated: 'The key was revoked or expired',
  not_found: 'Unknown or ungranted agent',
  invalid_request: 'The request was refused',
  conflict: 'A repeated request had already made writes',
  unavailable: 'The gateway stopped',
  internal_error: 'Toolgate failed',
};

export function causeOf(code: string): string {
  const phrase = causes[code as ErrorCode] ?? causesOfRuns[code as ErrorCode];
  return phrase ? t(phrase) : code;
}

export const tamperings: Readonly<Record<TamperReason, Phrase>> = {
  changed: 'Changed after it was sealed',
  removed: 'Removed',
  inserted: 'No proof that Toolgate wrote it',
  unsealed: 'Its seal is missing',
  overdue: 'Its seal is overdue',
  payload_changed: 'Its payload was changed',
  payload_removed: 'Its payload was removed',
  seal_changed: 'A seal was changed',
  seal_removed: 'A seal was removed',
};
