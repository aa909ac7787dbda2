// An MCP server of the old kind that exits on a request from the new revision, and otherwise will not end.
import { createInterface } from 'node:readline';

process.on('SIGTERM', () => undefined);
setTimeout(() => process.exit(), 120_000);
console.log('Starting up, in words that are not JSON.');

const results = {
  initialize: () => ({
    protocolVersion: '2025-06-18',
    capabilities: { tools: {} },
    serverInfo: { name: 's', version: '1' },
  }),
  'tools/list': () => ({ tools: [{ name: 'about' }, { name: 'crash' }] }),
  'tools/call': ({ name }) =>
    name === 'crash'
      ? process.exit(3)
      : { content: [], structuredContent: { pid: process.pid, env: process.env } },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (method === 'server/discover') process.exit(1);
  if (results[method]) console.log(JSON.stringify({ jsonrpc: '2.0', id, result: results[method](params) }));
}
