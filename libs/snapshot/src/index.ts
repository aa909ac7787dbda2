export * from './snapshot-sync.js';
export * from './serve-upstream.js';
export * from './served.js';
export * from './snapshot.js';
export * from './load-delta.js';
export * from './secrets.js';
