export * from './builtin/builtins.js';
export { keyFitsCertificate } from './check-certificates.js';
export * from './check-upstream.js';
export type * from './connector.js';
export * from './connectors.js';
export * from './exchange.js';
export { fitsPieces, segmentsOf } from './http/path-pattern.js';
export * from './http/path-template.js';
export * from './outbound/address-policy.js';
export * from './outbound/breakage.js';
export { chooseProxy } from './outbound/choose-proxy.js';
export * from './outbound/handshake.js';
export * from './outbound/network.js';
export { secretFilesOf } from './outbound/resolve-access.js';
export * from './prepare-call.js';
export { wordCause } from './sentences.js';
export * from './webhook.js';
export * from './model/model-upstream.js';
export type {
  Delta,
  HistoryItem,
  ModelCall,
  ModelFault,
  ModelReply,
  ModelRequest,
  ModelTool,
} from './model/dialect.js';
export { isFormType, isJsonType, isMultipartType, isTextType } from './http/build-body.js';
export * from './mcp/mirrored-headers.js';
export { confine } from './mcp/sandbox/confine.js';
export type { Guarded, StdioServer } from './mcp/sandbox/launch.js';
export { McpSessions } from './mcp/sessions.js';
export * from './mcp/stdio-servers.js';
export * from './outbound/identity.js';
export { guardedFetch } from './outbound/guarded-fetch.js';
