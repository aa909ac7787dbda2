export * from './list-groups.js';
export * from './route-index.js';
export * from './router.js';
export * from './search-tools.js';
export * from './tool-text.js';
