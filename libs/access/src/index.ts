export * from './admin-ability.js';
export * from './check-role.js';
export * from './keys.js';
export * from './put-principals.js';
export * from './put-roles.js';
export * from './read-access.js';
export * from './tool-ability.js';
export * from './agent-ability.js';
