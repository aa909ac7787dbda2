export * from './apply-manifest.js';
export * from './export-manifest.js';
export * from './owner-keys.js';
export * from './read-document.js';
export * from './report-changes.js';
export { sections } from './sections/index.js';
export { principalFromRow } from './sections/principals.js';
export { fromDefinition, getEntry, listEntries, type SectionName } from './sections/section.js';
