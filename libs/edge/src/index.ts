export * from './access.js';
export * from './create-server.js';
export * from './disconnection.js';
export { jsonSchemaOf } from './documentation.js';
export * from './failures.js';
export * from './inputs.js';
export * from './runtime.js';
export { cookieOf, sessionCookie } from './authenticate.js';
export * from './public-url.js';
