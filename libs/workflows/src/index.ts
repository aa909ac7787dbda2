export { settleSteps } from './settle-steps.js';
export { runSteps } from './workflow-run.js';
