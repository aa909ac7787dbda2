export * from './apply-manifest.js';
export * from './owner-keys.js';
export * from './read-document.js';
export * from './read-entries.js';
export * from './report-changes.js';
export { sections } from './sections/index.js';
export { principalFromRow } from './sections/principals.js';
export { fromDefinition, type SectionName } from './sections/section.js';
