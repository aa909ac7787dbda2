import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { Command, root, scratchFolder, toolgate } from './process.js';
import type { Client, useToolgate } from './toolgate.js';

/** A tool whose definition is known by its path. */
export const toolAt = (name: string, path: string, more: object = {}) => ({
  name,
  http: { upstream: 'up', method: 'POST', path: `/${path}` },
  ...more,
});

/** Each version as its state and its path, such as "stable /a". */
export const versionsOf = async (owner: Client, name: string): Promise<string[]> =>
  (await owner.get(`/api/tools/${name}`)).body.versions.map(({ state, http }) => `${state} ${http.path}`);

let tools = 0;

/** A name that no tool has yet, and what a test does with it. */
export function newToolIn(world: ReturnType<typeof useToolgate>) {
  const name = `tool_${++tools}`;
  return {
    name,
    apply: (path: string, more = {}, query = '') =>
      world.owner.apply({ tools: [toolAt(name, path, more)] }, query),
    post: (action: string, body = {}) => world.owner.post(`/api/tools/${name}/${action}`, body),
    versions: () => versionsOf(world.owner, name),
    exported: async () =>
      (await world.owner.get('/api/manifest')).body.tools.find((tool) => tool.name === name),
    served: async () => (await world.caller.invoke(name)).body.error?.code ?? world.upstream.last.url,
  };
}

export const cliOf =
  ({ server, key }: Client, env = {}) =>
  (...args: string[]) =>
    toolgate(args, { TOOLGATE_ADMIN_URL: server.admin, TOOLGATE_KEY: key, ...env });

export function manifestFile(manifest: object | string) {
  const file = join(scratchFolder(), 'toolgate.yaml');
  writeFileSync(file, typeof manifest === 'string' ? manifest : stringify(manifest));
  return file;
}

/** A command whose output goes to the end of a file. No file can grow past `blocks` of 512 bytes, as on a full disk. */
export function appendingTo(file: string, args: string[], env: Record<string, string>, blocks?: number) {
  const script = `${blocks ? `ulimit -f ${blocks}; ` : ''}exec "$@" >> "$0"`;
  const command = [process.execPath, join(root, 'bin/toolgate.js'), ...args];
  return new Command([script, file, ...command], env, '', ['sh', '-c']);
}
