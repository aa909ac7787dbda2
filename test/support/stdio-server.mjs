// An MCP server of the old kind that exits on a request from the new revision, and otherwise will not end.
import { randomUUID } from 'node:crypto';
import { readdirSync, readFileSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

process.on('SIGTERM', () => undefined);
setTimeout(() => process.exit(), 120_000);
console.log('Starting up, in words that are not JSON.');

// A sandbox has its own pids, so this is what tells one child from another, and what finds it from outside.
const self = (process.title = `mcp-${randomUUID().slice(0, 8)}`);
let page = 'blank';

const tools = {
  about: () => ({ self, uid: process.getuid(), env: process.env, script: import.meta.filename }),
  crash: () => process.exit(3),
  open: (args) => ({ page: (page = args.page) }),
  look: () => ({ page }),
  read: ({ path }) => ({ text: readFileSync(path, 'utf8') }),
  list: ({ path }) => ({ names: readdirSync(path) }),
  write: ({ path, text = 'written' }) => writeFileSync(path, text),
  move: ({ path, to }) => renameSync(path, to),
  link: ({ path, to }) => symlinkSync(to, path),
  fetch: async ({ url }) => ({ status: (await fetch(url)).status }),
};

async function call({ name, arguments: args }) {
  try {
    return { content: [], structuredContent: (await tools[name](args)) ?? {} };
  } catch (error) {
    return { content: [], structuredContent: { refused: error.code } };
  }
}

const results = {
  initialize: () => ({
    protocolVersion: '2025-06-18',
    capabilities: { tools: {} },
    serverInfo: { name: 's', version: '1' },
  }),
  'tools/list': () => ({ tools: Object.keys(tools).map((name) => ({ name })) }),
  'tools/call': call,
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (method === 'server/discover') process.exit(1);
  if (results[method])
    console.log(JSON.stringify({ jsonrpc: '2.0', id, result: await results[method](params) }));
}
