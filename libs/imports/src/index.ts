export * from './import-tools.js';
export * from './drift-checks.js';
export type { Importer } from './read-source.js';
export * from './openapi/bundle.js';
export * from './openapi/read-openapi.js';
export { urlsOfDocument } from './openapi/servers.js';
