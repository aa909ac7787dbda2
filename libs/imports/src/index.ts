export * from './import-tools.js';
export * from './watch-upstreams.js';
