import { stringify } from 'yaml';
import { createDatabase, dump, sql } from '../support/database.js';
import { httpTool, objectOf, startToolgate, useToolgate } from '../support/toolgate.js';
import { until } from '../support/until.js';
import { json, Upstream } from '../support/upstream.js';

const world = useToolgate(() => ({ TOOLGATE_LOG_LEVEL: 'debug' }));

const versionAt = (name: string, path: string, more = {}) => ({
  tools: [{ name, http: { upstream: 'up', method: 'POST', path }, ...more }],
});
const states = async (name: string) =>
  (await world.owner.get(`/api/tools/${name}`)).body.versions.map(({ state }) => state);
const revision = async () => (await world.owner.get('/api/status')).body.revision;

async function served(name: string, version?: number) {
  const { body } = await world.caller.post(`/v1/tools/${name}/invoke`, { version });
  return body.error?.code ?? `${body.version} ${world.upstream.last.url}`;
}

describe('versions', () => {
  test('a change is held until released, and a rollback takes it back', async () => {
    await world.owner.apply(versionAt('ship', '/one'));
    await world.owner.apply(versionAt('ship', '/two'));
    expect((await world.owner.get('/api/tools/ship')).body).toMatchObject({
      name: 'ship',
      stable: 1,
      rollout: null,
      versions: [{ version: 1 }, { version: 2 }],
    });
    expect([await served('ship'), await served('ship', 2)]).toEqual(['1 /one', 'unknown_tool']);

    await world.owner.post('/api/tools/ship/release', { version: 2 });
    await world.owner.apply(versionAt('ship', '/three', { release: 'now' }));
    expect([await served('ship'), await served('ship', 2)]).toEqual(['3 /three', '2 /two']);

    await world.owner.post('/api/tools/ship/release', { version: 1 });
    expect(await states('ship')).toEqual(['stable', 'rolled_back', 'rolled_back']);
    expect([await served('ship'), await served('ship', 2), await served('ship', 3)]).toEqual([
      '1 /one',
      'unknown_tool',
      'unknown_tool',
    ]);

    const again = await world.owner.apply(versionAt('ship', '/three', { release: 'now' }));
    expect(again.changes).toEqual([]);
    expect(again.drift).toMatchObject([
      { tool: 'ship', served: 1, reason: expect.stringContaining('rolled back') },
    ]);
    expect((await world.owner.post('/api/tools/ship/release', { version: 9 })).body.error.message).toContain(
      'no version 9',
    );
  });

  test('the database refuses to change a version', async () => {
    await expect(sql(world.database, `UPDATE tool_versions SET definition = '{}'`)).rejects.toThrow(
      'append only',
    );
    await expect(sql(world.database, 'DELETE FROM tool_versions')).rejects.toThrow('append only');
  });

  test('a held first version serves nobody', async () => {
    await world.owner.apply(versionAt('draft', '/one', { release: 'hold' }));
    expect([await served('draft'), await served('draft', 1)]).toEqual(['unknown_tool', 'unknown_tool']);
    expect((await world.caller.get('/v1/tools')).text).not.toContain('draft');
  });

  test("a tool's own settings change at once, with no new version", async () => {
    await world.owner.apply(versionAt('lamp', '/one'));
    const { changes } = await world.owner.apply(
      versionAt('lamp', '/one', { enabled: false, keywords: ['灯'], effect: 'write' }),
    );
    expect(changes).toEqual([
      { kind: 'tool', name: 'lamp', action: 'updated', fields: ['keywords', 'enabled'] },
    ]);
    expect(await served('lamp')).toBe('unknown_tool');
    await world.owner.post('/api/tools/lamp/enable');
    expect(await served('lamp')).toBe('1 /one');
    await world.owner.post('/api/tools/lamp/disable');
    expect((await world.caller.get('/v1/tools')).text).not.toContain('lamp');
  });

  test('what is retired stays on record, and its number is not used again', async () => {
    await world.owner.apply(versionAt('old', '/one'));
    await world.owner.apply(versionAt('old', '/two', { release: 'now' }));
    expect((await world.owner.delete('/api/tools/old/versions/2')).status).toBe(409);
    await world.owner.delete('/api/tools/old/versions/1');
    expect(await served('old', 1)).toBe('unknown_tool');
    expect((await world.owner.post('/api/tools/old/release', { version: 1 })).status).toBe(409);
    await world.owner.delete('/api/tools/old');
    expect(await served('old')).toBe('unknown_tool');
    await world.owner.apply(versionAt('old', '/two'));
    expect([await served('old'), await states('old')]).toEqual(['3 /two', ['retired', 'retired', 'stable']]);
  });
});

describe('apply', () => {
  const manifest = {
    upstreams: [
      {
        name: 'up',
        kind: 'http',
        url: 'http://127.0.0.1:9/v1',
        maxConcurrent: 9,
        headers: { 'X-Key': 'hunter2-hunter2' },
      },
    ],
    tools: [
      httpTool('b', {
        description: '第一行\n第二行\n',
        parameters: { type: 'dict', properties: { z: { type: 'int' }, a: { type: 'str' } } },
      }),
      httpTool('a', {
        group: '订单',
        release: 'hold',
        result: { pick: ['id'] },
        effect: 'read',
        execution: 'queued',
        cache: { seconds: 5 },
        fallback: { value: null },
        maxConcurrent: 2,
        rateLimit: { calls: 1, perSeconds: 2 },
      }),
    ],
    roles: [{ name: 'r', rules: [{ decision: 'allow', tools: ['b'], when: { z: { in: [1, 2] } } }] }],
    principals: [
      { name: 'p', roles: ['r'], attributes: { regions: ['北'] }, rateLimit: { calls: 3, perSeconds: 4 } },
    ],
  };
  const fresh = async () => (await startToolgate(await createDatabase())).owner;

  test('reports a dry run, repeats as nothing, round-trips, and reads YAML as people save it', async () => {
    const [owner, other] = await Promise.all([fresh(), fresh()]);
    const dry = await owner.apply(manifest, '?dryRun=true');
    expect([await owner.all('/api/tools'), (await owner.all('/api/changes')).length]).toEqual([[], 2]);
    const applied = await owner.apply(manifest);
    expect(applied).toEqual({ ...dry, revision: dry.revision + 1 });

    const yaml = stringify(manifest);
    const exported = (await owner.get('/api/manifest')).body;
    const forms = [manifest, exported, `\ufeff${JSON.stringify(manifest, null, 2).replaceAll('\n', '\r\n')}`];
    for (const form of forms)
      expect(await owner.apply(form)).toMatchObject({ revision: applied.revision, changes: [] });
    for (const [text, type] of [
      [yaml, 'application/yaml'],
      [`\ufeff${yaml.replaceAll('\n', '\r\n')}`, 'application/x-www-form-urlencoded'],
    ]) {
      expect((await owner.post('/api/apply', text, { 'content-type': type })).body.changes).toEqual([]);
    }

    await other.apply(exported);
    expect((await other.get('/api/manifest')).text).toBe(JSON.stringify(exported));
    expect(Object.keys(exported.tools[1].parameters.properties)).toEqual(['z', 'a']);
    expect((await other.get('/api/tools/a')).body.stable).toBeNull();
  });

  test('prunes only the sections that it has, and nothing that is still needed', async () => {
    const owner = await fresh();
    await owner.apply(manifest);
    for (const [section, cause] of [
      ['upstreams', 'the tool b, the tool a would be left without it'],
      ['roles', 'held by p'],
      ['principals', 'last owner'],
    ]) {
      const { status, body } = await owner.post('/api/apply?prune=true', { [section]: [] });
      expect([status, body.error.message]).toEqual([409, expect.stringContaining(cause)]);
    }
    expect((await owner.apply({ tools: [manifest.tools[0]] }, '?prune=true')).changes).toEqual([
      { kind: 'tool', name: 'a', action: 'retired' },
    ]);
    const principals = [{ name: 'owner', roles: ['owner'], attributes: {} }];
    await owner.apply({ upstreams: [], tools: [], roles: [], principals }, '?prune=true');
    expect((await owner.get('/api/manifest')).body).toEqual({
      upstreams: [],
      tools: [],
      roles: [],
      principals,
    });
  });

  test('an entry can be replaced together with all that needs it', async () => {
    const owner = await fresh();
    await owner.apply(manifest);
    const renamed = { roles: [{ name: 'q' }], principals: [{ name: 'owner', roles: ['owner', 'q'] }] };
    // The old role's condition no longer fits the tool, and the role is gone before that is checked.
    const tools = [
      httpTool('b', {
        parameters: { type: 'object', properties: { y: { type: 'string' } } },
        release: 'now',
      }),
    ];
    expect((await owner.post('/api/apply', { ...renamed, tools })).body.error.message).toContain(
      'tools[0].parameters: b has no argument z (it has y), which the role r tests at rules[0].when.z',
    );
    const { changes } = await owner.apply({ ...renamed, tools }, '?prune=true');
    expect(changes.filter(({ action }: { action: string }) => action === 'retired')).toEqual([
      { kind: 'principal', name: 'p', action: 'retired' },
      { kind: 'role', name: 'r', action: 'retired' },
      { kind: 'tool', name: 'a', action: 'retired' },
    ]);
  });

  test('is all or nothing, also side by side', async () => {
    const before = await revision();
    const { status } = await world.owner.post('/api/apply', {
      tools: [httpTool('half')],
      principals: [{ name: 'p', roles: ['no_such_role'] }],
    });
    expect([status, await revision(), (await world.owner.get('/api/tools/half')).status]).toEqual([
      400,
      before,
      404,
    ]);
    await Promise.all(
      [1, 2, 3, 4, 5, 5].map((n) => world.owner.apply(versionAt(n < 5 ? 'raced' : 'same', `/${n}`))),
    );
    expect([(await states('raced')).length, (await states('same')).length, await revision()]).toEqual([
      4,
      1,
      before + 5,
    ]);
  });

  const bomb = `a0: &a0 [x, x, x, x]\n${Array.from({ length: 30 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}, *a${n}]`).join('\n')}`;
  test.each([
    ['json', '{"tools": [', 400, 'the text ends'],
    ['json', '{"tools": [], "tools": []}', 400, 'tools appears twice'],
    ['json', '{"tool": []}', 400, 'tool: is an unknown field'],
    ['json', '[]', 400, 'a manifest is an object'],
    ['json', '', 400, 'empty'],
    [
      'json',
      JSON.stringify({ tools: [httpTool('twin'), httpTool('twin')] }),
      400,
      'tools[1].name: twin appears twice',
    ],
    ['json', '['.repeat(50_000), 400, 'deeper than'],
    ['json', ' '.repeat(32 * 2 ** 20 + 1), 413, 'larger than 32 MiB'],
    ['yaml', 'tools:\n  - name: a\n\tgroup: b', 400, 'line 3'],
    ['yaml', 'tools: []\ntools: []', 400, 'appears twice'],
    ['yaml', 'tools:', 400, 'tools: must be a list, and is empty'],
    ['yaml', 'tools: []\n---\nroles: []', 400, 'second document'],
    ['yaml', 'principals: [{name: p, attributes: {zip: 01067}}]', 400, 'leading zero'],
    ['yaml', `a: ${'['.repeat(50_000)}${']'.repeat(50_000)}`, 400, 'deeper than'],
    ['yaml', bomb, 400, 'alias'],
    ['yaml', Buffer.from('\ufefftools: []', 'utf16le'), 400, 'not UTF-8'],
  ])('refuses bad %s input %#, and changes nothing', async (type, text, expected, cause) => {
    const before = await revision();
    const { status, body } = await world.owner.post('/api/apply?prune=true', text, {
      'content-type': `application/${type}`,
    });
    expect([status, body.error.message, await revision()]).toEqual([
      expected,
      expect.stringContaining(cause),
      before,
    ]);
  });

  test('a mistyped dry run is not a real one', async () => {
    for (const query of ['dryrun=true', 'dryRun=yes'])
      expect((await world.owner.post(`/api/apply?${query}`, versionAt('x', '/'))).status).toBe(400);
  });

  test('YAML anchors, merges and long numbers keep their meaning', async () => {
    const rest = Array.from({ length: 300 }, (_, n) => `  - { <<: *first, name: merged_${n} }`).join('\n');
    const text = `principals:\n  - &first { name: merged, attributes: { id: 1844674407370955161, "no": no } }\n${rest}`;
    expect(
      (await world.owner.post('/api/apply', text, { 'content-type': 'application/yaml' })).body.changes,
    ).toHaveLength(301);
    expect((await world.owner.get('/api/principals/merged_299')).text).toContain(
      '{"id":1844674407370955161,"no":"no"}',
    );
  });

  test('a change to one of 5,000 tools loads only that one, on every replica', async () => {
    const replica = await startToolgate(world.database, { TOOLGATE_LOG_LEVEL: 'debug' }, [
      '--only',
      'gateway',
    ]);
    const tools = Array.from({ length: 5000 }, (_, n) =>
      httpTool(`bulk_${n}`, { parameters: objectOf({ [`p${n}`]: { type: 'string' } }) }),
    );
    await world.owner.apply({ tools });
    const { changes, revision: changed } = await world.owner.apply({
      tools: tools.with(7, httpTool('bulk_7', { release: 'now' })),
    });
    expect(changes.map(({ name, action }) => `${name} ${action}`)).toEqual([
      'bulk_7 version_created',
      'bulk_7 released',
    ]);
    for (const { command } of [world.server, replica]) {
      expect(await until(() => command.logs.find((line) => line.revision === changed))).toMatchObject({
        toolsLoaded: 1,
      });
    }
    expect((await world.caller.on(replica).invoke('bulk_7')).body.version).toBe(2);
  });
});

describe("an upstream's headers", () => {
  const secret = 'sk-live-0123456789';
  const vault = (url: string, headers?: object) =>
    world.owner.apply({ upstreams: [{ name: 'vault', url, headers }] });

  test('are sent, kept when omitted, dropped with the origin, and never come out', async () => {
    await vault(world.upstream.url, {
      Authorization: `Bearer ${secret}`,
      'X-Routing-Key': 'warehouse',
      Cookie: `lang=en; sid=${secret.toUpperCase()}`,
    });
    const tool = await world.tool({ http: { upstream: 'vault', method: 'GET', path: '/' } });
    await vault(`${world.upstream.url}/v2`);
    world.upstream.handler = (response, seen) =>
      json({ echo: seen.headers, note: `bad key ${secret}`, [secret]: secret.toUpperCase() })(response, seen);
    const call = await world.caller.invoke(tool);
    expect(world.upstream.last.headers.authorization).toBe(`Bearer ${secret}`);
    expect(call.body.result.echo['x-routing-key']).toBe('warehouse');

    const reads = await Promise.all(
      ['manifest', 'upstreams', 'changes?kind=upstream', 'invocations'].map((path) =>
        world.owner.get(`/api/${path}`),
      ),
    );
    for (const text of [
      call.text,
      ...reads.map((read) => read.text),
      await dump(world.database),
      world.server.command.stderr,
    ]) {
      expect(text.toLowerCase().includes(secret)).toBe(false);
    }

    const elsewhere = await Upstream.start();
    expect((await vault(elsewhere.url)).warnings).toMatchObject([
      { path: 'upstreams[0].url', message: expect.stringContaining('dropped') },
    ]);
    await world.caller.invoke(tool);
    expect(elsewhere.last.headers.authorization).toBeUndefined();
    await elsewhere.close();
  });

  test.each([
    { url: `http://user:${secret}@127.0.0.1` },
    { url: `http://127.0.0.1/?key=${secret}` },
    { url: 'file:///etc/passwd' },
    { url: 'http://127.0.0.1', headers: { 'X-Key': `${secret}\r\nHost: a` } },
    { url: 'http://127.0.0.1', headers: { Host: 'a' } },
  ])('are refused, without being quoted, in %j', async (entry) => {
    const { status, text } = await world.owner.post('/api/apply', { upstreams: [{ name: 'bad', ...entry }] });
    expect([status, text.includes(secret)]).toEqual([400, false]);
  });
});
