export * from './commit-change.js';
export type {
  ArgumentsPayload,
  AttemptEntry,
  CallEntry,
  CallIdentity,
  OutcomeEntry,
  OutcomePayload,
} from './entries.js';
export * from './evidence.js';
export * from './list-changes.js';
export * from './list-records.js';
export * from './partitions.js';
export * from './recorder.js';
export * from './sweep-overdue.js';
export * from './list-runs.js';
export type { RunEnd, RunEntry, Transcript } from './run-entries.js';
