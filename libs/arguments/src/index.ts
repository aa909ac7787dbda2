export * from './conditions/check-conditions.js';
export * from './conditions/describe-conditions.js';
export * from './conditions/match-conditions.js';
export * from './schema/diff-shapes.js';
export { hideEchoes, masked } from './hide-echoes.js';
export * from './mask.js';
export * from './model/check-arguments.js';
export * from './model/read-arguments.js';
export * from './model/restore-names.js';
export * from './schema/aliases.js';
export * from './parameters.js';
export * from './schema/shape.js';
export * from './schema/tidy-schema.js';
export * from './pattern.js';
export * from './schema/loosen-schema.js';
export {
  holdsList,
  holdsMap,
  holdsSchema,
  isNullBranch,
  isSecret,
  listAt,
  subschemasOf,
} from './schema/keywords.js';
export { References } from './schema/references.js';
export * from './schema/nodes-of.js';
export * from './schema/read-only.js';
export * from './secret-paths.js';
export { isSecretName, namesToMask } from './secrets/names.js';
export { secretsIn } from './secrets/shapes.js';
export * from './template.js';
export * from './conditions/exclude-each-other.js';
