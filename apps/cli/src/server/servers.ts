// What `toolgate start` needs only once the database is up.
import { adminApi } from '../../../admin/src/main.js';
import { gatewayApi } from '../../../gateway/src/main.js';

export { issueSignInLink } from '#access';
export { createFirstOwner } from '#configuration';
export { createMetricsServer, createServer } from '#edge';
export { watchUpstreams } from '#imports';
export { startDemo } from './demo.js';
export { startRuntime } from './start-runtime.js';

export const apis = { gateway: gatewayApi, admin: adminApi };
