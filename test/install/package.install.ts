import { execFile } from 'node:child_process';
import { cpSync, existsSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { jest } from '@jest/globals';
import { root, scratchFolder } from '../support/process.js';
import { Client, launch } from '../support/toolgate.js';

jest.setTimeout(600_000);

// As in a user's shell: nothing of the npm that runs these tests.
const env = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !/^npm_(package|lifecycle|command|config_(local_)?prefix)/.test(name),
  ),
);
env.PATH = env
  .PATH!.split(delimiter)
  .filter((folder) => !folder.includes('node_modules'))
  .join(delimiter);

const run = async (cwd: string, program: string, ...args: string[]) =>
  (await promisify(execFile)(program, args, { cwd, env })).stdout.trim();

async function install(source: string) {
  const folder = scratchFolder();
  writeFileSync(join(folder, 'package.json'), '{}');
  await run(folder, 'npm', 'install', '--no-audit', '--no-fund', '--prefer-offline', source);
  return join(folder, 'node_modules/.bin/toolgate');
}

async function tryOut(program: string, node: string) {
  const settings = { TOOLGATE_DATA_DIR: scratchFolder(), TOOLGATE_PORT: '0', TOOLGATE_ADMIN_PORT: '0' };
  const server = await launch(settings, ['--demo'], [node, program]);
  const support = new Client(server, server.demoKeys['demo-support']);
  const refund = (amount: number) => support.invoke('refund_order', { order_id: '202405180001', amount });
  const [allowed, denied] = [await refund(5), await refund(250)];
  const script = /src="([^"]+\.js)"/.exec((await support.get('/')).text)![1];
  return [
    [allowed.status, denied.status],
    (await server.owner.all('/api/invocations')).map(({ status }) => status),
    (await support.post('/v1/route', { query: '我要退款' })).body.items[0].name,
    [(await support.get(script)).status, (await support.get('/docs')).status],
    (await server.command.stop()).code,
  ];
}

const working = [[200, 403], ['refused', 'succeeded'], 'refund_order', [200, 200], 0];

test("npm pack's file serves a governed call and the console, on this Node and on NODE_24", async () => {
  const folder = scratchFolder();
  const file = await run(root, 'npm', 'pack', '--silent', '--pack-destination', folder);
  const program = await install(join(folder, file));
  if (process.env.TEST_NO_SKIP) expect(await run(root, process.env.NODE_24!, '--version')).toMatch(/^v24\./);
  for (const node of new Set([process.execPath, process.env.NODE_24 ?? process.execPath]))
    expect(await tryOut(program, node)).toEqual(working);
});

test('so does an install from a git URL, which builds itself', async () => {
  // Of the files as they stand, committed or not.
  const repository = scratchFolder();
  for (const file of (await run(root, 'git', 'ls-files', '--cached', '--others', '--exclude-standard')).split(
    '\n',
  ))
    if (existsSync(join(root, file))) cpSync(join(root, file), join(repository, file));
  await run(repository, 'git', 'init');
  await run(repository, 'git', 'add', '.');
  await run(
    repository,
    'git',
    '-c',
    'user.name=Test',
    '-c',
    'user.email=test@example.com',
    'commit',
    '-qm',
    'Test',
  );
  expect(await tryOut(await install(`git+file://${repository}`), process.execPath)).toEqual(working);
});
