export * from './call.js';
export * from './explain.js';
export * from './offer-tools.js';
export * from './pipeline.js';
export * from './tool-message.js';
