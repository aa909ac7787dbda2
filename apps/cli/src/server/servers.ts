// What `toolgate start` needs only once the database is up.
import { adminApi } from '../../../admin/src/main.js';
import { gatewayApi } from '../../../gateway/src/main.js';

export { issueSignInLink } from '#access';
export { createFirstOwner } from '#configuration';
export { createMetricsServer, createServer, startRuntime } from '#edge';
export { startDemo } from './demo.js';
export { openStdioServers } from './stdio-file.js';

export const apis = { gateway: gatewayApi, admin: adminApi };
