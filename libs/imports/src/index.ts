export * from './import-tools.js';
export * from './drift-checks.js';
