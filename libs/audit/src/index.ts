export * from './commit-change.js';
export type { ArgumentsPayload, CallEntry, OutcomeEntry, OutcomePayload } from './entries.js';
export * from './list-changes.js';
export * from './list-records.js';
export * from './partitions.js';
export * from './recorder.js';
export * from './sweep-overdue.js';
