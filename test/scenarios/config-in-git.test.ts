import { mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { stringify } from 'yaml';
import { createDatabase } from '../support/database.js';
import { scratchFolder } from '../support/process.js';
import { startToolgate, useToolgate } from '../support/toolgate.js';
import { appendingTo, cliOf, manifestFile, toolAt, versionsOf } from '../support/versions.js';

const world = useToolgate();
const cli = (...args: string[]) => cliOf(world.owner)(...args);
const fresh = async () => (await startToolgate(await createDatabase())).owner;
const fileOf = (name: string, path: string, more = {}) => manifestFile({ tools: [toolAt(name, path, more)] });

function folderOf(files: Record<string, object | string>) {
  const folder = scratchFolder();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), typeof content === 'string' ? content : stringify(content));
  }
  return folder;
}

test('a revert fails, each time, until the command that it names is run', async () => {
  const good = fileOf('ship', 'good');
  await cli('apply', good);
  await cli('apply', fileOf('ship', 'bad'), '--release');
  for (const flags of [['--dry-run'], [], ['--dry-run'], []]) {
    const { code, stdout } = await cli('apply', good, ...flags);
    expect([code, stdout]).toEqual([1, expect.stringContaining('toolgate release ship 3')]);
    expect(stdout).not.toContain('Nothing to change');
  }
  await cli('release', 'ship', '3');
  expect(await cli('apply', good, '--check')).toMatchObject({ code: 0, stdout: 'Nothing to change.\n' });
});

test('--check fails on a change and on drift, and changes nothing', async () => {
  const [good, bad] = [fileOf('lamp', 'good'), fileOf('lamp', 'bad')];
  const check = async (file: string, ...flags: string[]) =>
    (await cli('apply', file, '--check', ...flags)).code;
  expect([await check(good), (await world.owner.get('/api/tools/lamp')).status]).toEqual([1, 404]);
  await cli('apply', good);
  expect([(await cli('apply', bad)).code, await check(bad, '--json')]).toEqual([0, 1]);
  expect((await cli('apply', bad, '--release')).stdout).toContain('~ tool lamp: version 2 released');
  await cli('rollback', 'lamp');
  expect([await check(bad), await check(good)]).toEqual([1, 0]);
  expect((await cli('rollout', 'start', 'lamp')).stderr).toContain('no new version');
  expect((await cli('apply', bad, '--release')).stdout).toMatch(/version 1 is served.*rolled back.*--again/);
  await cli('apply', bad, '--again');
  expect(await versionsOf(world.owner, 'lamp')).toEqual(['stable /good', 'rolled_back /bad', 'held /bad']);
});

test('a held change that git has reverted is named, and kept', async () => {
  const good = fileOf('desk', 'good');
  await cli('apply', good);
  await cli('apply', fileOf('desk', 'good', { timeoutMs: 5 }));
  expect(await cli('apply', good, '--release')).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('toolgate tools retire desk 2'),
  });
  expect(await versionsOf(world.owner, 'desk')).toEqual(['stable /good', 'held /good']);
  expect((await cli('apply', fileOf('desk', 'next'))).stdout).toContain('version 3 (http) held');
});

test("another version's rollout fails --check, and a release says what it does to one", async () => {
  const [good, next] = [fileOf('door', 'good'), fileOf('door', 'next')];
  await cli('apply', good);
  await cli('apply', fileOf('door', 'next', { release: { steps: [50, 100] } }));
  expect(await cli('apply', good, '--check')).toMatchObject({
    code: 1,
    stdout: expect.not.stringContaining('Nothing to change'),
  });
  expect((await cli('apply', good)).code).toBe(0);
  expect((await cli('apply', next, '--release', '--dry-run')).stderr).toContain('promotes it');
  expect((await cli('apply', fileOf('door', 'other'), '--release')).stderr).toContain('ends that rollout');
});

test('a step and its tool are dropped by the commands that the refusal names', async () => {
  const owner = await fresh();
  const run = cliOf(owner);
  const fileWith = (...names: string[]) =>
    manifestFile({
      upstreams: [{ name: 'up', url: world.upstream.url }],
      tools: [
        ...names.map((name) => toolAt(name, name)),
        { name: 'flow', workflow: { steps: names.map((tool) => ({ id: tool, tool })) } },
      ],
    });
  await run('apply', fileWith('a', 'b'));
  await run('apply', fileWith('b', 'a'));
  const file = fileWith('a');
  expect(await run('apply', file, '--prune', '--release')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/without --prune.*tools retire flow 1; toolgate tools retire flow 2/),
  });
  await run('apply', file, '--release');
  for (const version of ['1', '2']) await run('tools', 'retire', 'flow', version);
  expect((await run('apply', file, '--prune', '--release')).stdout).toContain('- tool b');
});

test('a prune retires nothing that its author never saw', async () => {
  const { revision } = await world.owner.apply({ groups: [{ name: 'ours', description: 'Ours.' }] });
  const { groups } = (await world.owner.get('/api/manifest')).body;
  const latest = await world.owner.apply({ groups: [{ name: 'theirs', description: 'Theirs.' }] });
  const prune = async (since: number) =>
    (await world.owner.post(`/api/apply?prune=true&ifUnchangedSince=${since}`, { groups })).status;
  expect([await prune(revision), await prune(latest.revision)]).toEqual([409, 200]);
});

test('an export that does not fit on the disk fails', async () => {
  await world.owner.apply({ tools: [toolAt('wordy', 'a', { description: 'Long. '.repeat(300) })] });
  const env = { TOOLGATE_ADMIN_URL: world.server.admin, TOOLGATE_KEY: world.owner.key };
  const exportTo = (blocks?: number) =>
    appendingTo(join(scratchFolder(), 'out'), ['export'], env, blocks).exited;
  expect(await exportTo(1)).toMatchObject({ code: 1, stderr: expect.stringContaining('Cannot write all') });
  expect(await exportTo()).toMatchObject({ code: 0, stderr: '' });
});

describe('a folder', () => {
  test('is one manifest with its documents and further files, and a prune goes by them all', async () => {
    const owner = await fresh();
    const run = cliOf(owner, { SHOP: world.upstream.url });
    const folder = folderOf({
      'a.yaml': `---\n${stringify({ tools: [toolAt('a', 'a')] })}---\n# none\n---\n${stringify({ tools: [toolAt('b', 'b')] })}---\n`,
      '订单/c.JSON': `\ufeff${JSON.stringify({ tools: [toolAt('c', 'c')] })}`,
      'up.yml': '# Old Mac line ends.\rupstreams:\r  - name: up\r    url: ${SHOP}\r\n',
      'later.yaml': '# tools: []\n',
      'README.md': 'tools: [',
      '.github/ci.yml': 'on: push',
    });
    symlinkSync(folder, join(folder, 'loop'));
    const names = async () => (await owner.all('/api/tools')).map(({ name }) => name);
    const first = await run('apply', folder, fileOf('d', 'd'), join(folder, 'a.yaml'), join(folder, '订单'));
    expect([first.code, await names()]).toEqual([0, ['a', 'b', 'c', 'd']]);
    expect(first.stderr).toContain(
      `${folder}/a.yaml, document 3: tools[0].description: the description of b`,
    );
    rmSync(join(folder, 'later.yaml'));
    await run('apply', folder, '--prune');
    expect(await names()).toEqual(['a', 'b', 'c']);
  });

  const fine = { tools: [toolAt('fine', 'a')] };
  test.each([
    [
      { tools: [toolAt('x', 'a'), toolAt('y', 'a', { effect: 'none' })] },
      1,
      /b\.yaml: tools\[1\]\.effect: must be/,
    ],
    [
      `roles: []\n---\nprincipals: [{ name: p, roles: [nobody] }]`,
      1,
      /b\.yaml, document 2: principals\[0\]\.roles\[0\]/,
    ],
    [fine, 1, /b\.yaml: tools\[0\]\.name: fine appears twice.*a\.yaml: tools\[0\]/],
    [{ tool: [] }, 1, /b\.yaml: tool: is an unknown field/],
    ['__proto__: []', 1, /b\.yaml: __proto__: is an unknown field/],
    ['tools:\n', 1, /b\.yaml: tools: must be a list/],
    ['- name: x', 1, /b\.yaml: a manifest is an object/],
    ['roles: []\n---\ntools:\n\t- a', 2, /b\.yaml: .*line 4/],
    ['', 2, /b\.yaml: The manifest is empty/],
    ['upstreams: [{ name: x, url: "${UNSET}" }]', 2, /b\.yaml needs UNSET/],
  ])('with a bad file %# is refused whole, at its place', async (bad, code, message) => {
    expect(await cli('apply', folderOf({ 'a.yaml': fine, 'b.yaml': bad }))).toMatchObject({
      code,
      stderr: expect.stringMatching(message),
    });
    expect((await world.owner.get('/api/tools/fine')).status).toBe(404);
  });

  test('with a place that may have lost its entries is refused for a prune', async () => {
    const holes = {
      team: (path: string) => mkdirSync(path),
      link: (path: string) => symlinkSync(join(scratchFolder(), 'missing'), path),
      'team.yaml': (path: string) => writeFileSync(path, '# tools: []\n'),
    };
    for (const [name, make] of Object.entries(holes)) {
      const folder = folderOf({ 'a.yaml': fine, 'docs/README.md': 'Notes.' });
      make(join(folder, name));
      expect(await cli('apply', folder, '--prune')).toMatchObject({
        code: 2,
        stderr: expect.stringContaining(`${join(folder, name)} `),
      });
      expect((await cli('apply', folder, '--dry-run')).code).toBe(0);
    }
  });

  test('that is empty or missing is refused, also beside others', async () => {
    for (const folder of [scratchFolder(), join(scratchFolder(), 'missing')])
      expect(await cli('apply', manifestFile(fine), folder, '--prune')).toMatchObject({
        code: 2,
        stderr: expect.stringContaining(folder),
      });
  });
});

test('an export reads back as it is, and promotes what is served', async () => {
  const [staging, production] = await Promise.all([fresh(), fresh()]);
  const texts = [
    '<<',
    'no',
    '007',
    '1e3',
    '~',
    '',
    ' a ',
    '---',
    'a\r\n b \n\n',
    '\u0085\u2028\x1b\0\ud800',
    '${HOME}',
    '# 退款: {x}',
  ];
  const parameters = {
    type: 'object',
    properties: Object.fromEntries(
      texts.map((text) => [text, { description: text, maximum: 'BIG', minimum: 1e-7 }]),
    ),
  };
  const upstreams = [
    {
      name: 'up',
      url: world.upstream.url,
      oauth: { tokenUrl: world.upstream.url, clientId: '${ID}$${x}', clientSecret: 'hunter2-hunter2' },
    },
  ];
  const manifest = { upstreams, tools: [toolAt('odd', 'a', { parameters }), toolAt('plain', 'a')] };
  await staging.apply(JSON.stringify(manifest).replaceAll('"BIG"', '9007199254740993'));
  for (const flags of [[], ['--json']]) {
    const { stdout } = await cliOf(staging)('export', ...flags);
    expect(stdout).not.toContain('hunter2');
    expect((await cliOf(staging)('apply', manifestFile(stdout), '--check', '--prune')).stdout).toBe(
      'Nothing to change.\n',
    );
  }

  await production.apply({
    upstreams: [{ name: 'up', url: 'http://127.0.0.1:9' }],
    tools: [toolAt('plain', 'old')],
  });
  await staging.apply({ tools: [toolAt('plain', 'untried'), toolAt('draft', 'a', { release: 'hold' })] });
  const { stdout } = await cliOf(staging)('export', '--only', 'groups,tools,roles');
  expect((await cliOf(production)('apply', manifestFile(stdout), '--release', '--prune')).code).toBe(0);
  expect([await versionsOf(production, 'plain'), await versionsOf(production, 'draft')]).toEqual([
    ['superseded /old', 'stable /a'],
    ['held /a'],
  ]);
  expect((await production.get('/api/upstreams/up')).body.url).toBe('http://127.0.0.1:9');
  expect(await cliOf(staging)('export', '--only', 'tool')).toMatchObject({ code: 2, stdout: '' });
  expect(await cliOf(world.caller)('export', '--json')).toMatchObject({ code: 1, stdout: '' });
});

test('toolgate tools lists every page with what is served, and retires and restores', async () => {
  await world.owner.apply({ tools: Array.from({ length: 1001 }, (_, n) => toolAt(`many_${n}`, 'a')) });
  await world.owner.apply({ tools: [toolAt('many_999', 'b', { effect: 'read', enabled: false })] });
  expect(JSON.parse((await cli('tools', '--search', 'many', '--json')).stdout).items).toHaveLength(1001);
  expect((await cli('tools')).stdout).toMatch(/^many_999 +v1 +write +up +disabled, v2 held/m);
  await cli('tools', 'retire', 'many_999', '2');
  expect(await versionsOf(world.owner, 'many_999')).toEqual(['stable /a', 'retired /b']);
  await cli('tools', 'retire', 'many_7');
  expect((await cli('tools', '--state', 'retired')).stdout).toMatch(/^tool.*\nmany_7 .* retired.*\n$/);
  expect((await cli('tools', 'restore', 'many_7', '--release')).stdout).toBe(
    '+ tool many_7: version 2 released\n',
  );
});
