import { prepare } from './prepare.js';

prepare();
// In this process rather than a child, so that a signal sent to npm reaches the server.
process.argv.splice(2, 0, 'start', '--demo');
await import('../bin/toolgate.js');
