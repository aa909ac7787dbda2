export * from './agents.js';
export type { Answer, Progress } from './run-state.js';
export * from './suggest.js';
