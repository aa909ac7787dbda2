export * from './admin-api.js';
export * from './conditions.js';
export * from './gateway-api.js';
export * from './manifest.js';
export * from './parse.js';
export * from './parts.js';
export * from './records.js';
export * from './tool.js';
