export * from './preview-manifest.js';
export * from './explain-record.js';
