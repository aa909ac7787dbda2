export * from './admin-ability.js';
export * from './authorize-changes.js';
export * from './check-role.js';
export * from './credential-faults.js';
export * from './demo-keys.js';
export * from './keys.js';
export * from './refusals.js';
export * from './tool-ability.js';
export * from './agent-ability.js';
export * from './sessions.js';
export * from './sso/code-flow.js';
export * from './sso/known-providers.js';
export * from './sso/left-out-claims.js';
export {
  claimsReadBy,
  isSsoName,
  mappedClaims,
  principalOf,
  subjectOf,
  userOf,
  type SsoUser,
} from './sso/map-claims.js';
export * from './sso/provider.js';
export * from './sso/tell-apart.js';
export * from './sso/tokens.js';
export * from './check-ask.js';
