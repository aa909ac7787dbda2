export * from './approvals.js';
export * from './cancellations.js';
export * from './own-calls.js';
export * from './queue-status.js';
export * from './worker.js';
export * from './describe-tool.js';
export * from './status-of.js';
