export * from './admission/explain.js';
export { findTool } from './admission/find-tool.js';
export * from './admission/offer-tools.js';
export * from './call.js';
export * from './open-calls/approvals.js';
export * from './open-calls/own-calls.js';
export * from './pipeline.js';
export * from './start-engine.js';
export * from './tool-message.js';
