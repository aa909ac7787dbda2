import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratchFolder, toolgate } from '../support/process.js';
import { ownerKey, useToolgate } from '../support/toolgate.js';
import { closedUrl } from '../support/upstream.js';

const world = useToolgate();
const file = join(scratchFolder(), 'toolgate.yaml');

const run = (args: string[], env = {}, input?: string) =>
  toolgate(
    args,
    {
      TOOLGATE_URL: world.server.gateway,
      TOOLGATE_ADMIN_URL: world.server.admin,
      TOOLGATE_KEY: ownerKey,
      ...env,
    },
    input,
  );

const manifest = (description: string) => `
upstreams:
  - name: depot
    url: \${DEPOT_URL}
    headers: { X-Token: "\${DEPOT_TOKEN}" }
tools:
  - name: stock
    description: ${description}
    http: { upstream: depot, method: POST, path: /stock }
roles:
  - { name: clerk, rules: [{ decision: allow, tools: [stock] }] }
principals:
  - { name: bot, roles: [clerk] }
`;

test('an admin applies a file and issues a key, and a caller uses it', async () => {
  const depot = { DEPOT_URL: world.upstream.url, DEPOT_TOKEN: 'a"b: $& #c' };
  writeFileSync(file, `\ufeff${manifest('Costs ${DEPOT_TOKEN}').replaceAll('\n', '\r\n')}`);
  expect(await run(['apply', file])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('DEPOT_URL, DEPOT_TOKEN'),
  });

  const changes = '+ upstream depot\n+ tool stock: version 1 released\n+ role clerk\n+ principal bot\n';
  expect((await run(['apply', file, '--dry-run'], depot)).stdout).toBe(
    `${changes}This was a dry run: nothing was changed.\n`,
  );
  expect(await run(['apply', file], depot)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining(changes),
    stderr: expect.stringContaining('warning: tools[0].description'),
  });
  expect(
    JSON.parse((await run(['apply', '-', '--json'], depot, manifest('Costs ${DEPOT_TOKEN}'))).stdout).changes,
  ).toEqual([]);
  expect((await world.owner.get('/api/tools/stock')).body.versions[0].description).toBe(
    'Costs ${DEPOT_TOKEN}',
  );
  expect((await run(['apply', '-'], depot, manifest('New'))).stdout).toContain(
    '~ tool stock: version 2 (description) held',
  );

  const bot = { TOOLGATE_KEY: (await run(['keys', 'create', 'bot', '--expires', '1d'])).stdout.trim() };
  world.upstream.handler = (response) => response.end('\u001b[2J在库');
  expect(
    await run(['call', 'stock', '{sku: 12345678901234567890}', '--end-user', '张三'], bot),
  ).toMatchObject({ code: 0, stdout: '\\u001b[2J在库\n' });
  expect(world.upstream.last).toMatchObject({
    body: '{"sku":12345678901234567890}',
    headers: { 'x-token': depot.DEPOT_TOKEN },
  });
  expect(await world.owner.all('/api/invocations?tool=stock')).toMatchObject([{ endUser: '张三' }]);

  const [id] = (await run(['keys', 'list', 'bot'])).stdout.split(' ');
  await run(['keys', 'revoke', id]);
  expect(await run(['call', 'stock'], bot)).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringContaining('unauthenticated'),
  });
});

test('each kind of trouble has its exit code', async () => {
  const cases = [
    [await run(['--help']), 0, ''],
    [
      await run(['apply', '-'], {}, 'tools: [{name: a.b, builtin: calculate, colour: red}]'),
      1,
      /\n {2}tools\[0\]\.name: must be.*\n {2}tools\[0\]\.colour: is an unknown/,
    ],
    [await run(['call', 'nothing']), 1, 'unknown_tool'],
    [await run(['aply']), 2, 'Did you mean apply?'],
    [await run(['apply', `${file}.gone`]), 2, 'no such file'],
    [await run(['apply', '-'], {}, 'a: [1'), 2, 'not valid YAML'],
    [await run(['call', 'stock'], { TOOLGATE_KEY: '' }), 2, 'TOOLGATE_KEY'],
    [await run(['call', 'stock', '--url', await closedUrl()]), 3, 'Is it running?'],
  ] as const;
  for (const [{ code, stderr }, expected, said] of cases)
    expect([code, stderr]).toEqual([
      expected,
      typeof said === 'string' ? expect.stringContaining(said) : expect.stringMatching(said),
    ]);
  expect(JSON.parse((await run(['call', 'nothing', '--json'])).stdout)).toMatchObject({
    status: 'refused',
    error: { code: 'unknown_tool' },
  });
});
