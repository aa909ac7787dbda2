export * from './cohort.js';
export * from './diff-versions.js';
export * from './judge.js';
export * from './rollouts.js';
export * from './start-rollout.js';
export * from './statistics.js';
export * from './steer-rollout.js';
export * from './verdict/step-evidence.js';
