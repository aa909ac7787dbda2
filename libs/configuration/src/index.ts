export * from './apply-manifest.js';
export * from './export-manifest.js';
export * from './owner-keys.js';
export * from './read-document.js';
export * from './report-changes.js';
