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
export * from './keeper.js';
export * from './mask-payloads.js';
export * from './keys-from-actor.js';
export { getRecord, seesPayloadsOf } from './read-records.js';
export { listReadings } from './readings.js';
export * from './seals/retire-key.js';
export { listSeals } from './seals/seal.js';
export { Sealer } from './seals/sealer.js';
export { SigningKey } from './seals/trust.js';
export { exportFormats } from './search/export-formats.js';
export * from './search/search.js';
export * from './partitions.js';
export * from './recorder.js';
export * from './sweep-overdue.js';
export * from './list-runs.js';
export type { RunEnd } from './run-entries.js';
export { recentAnswers } from './search/rollups.js';
