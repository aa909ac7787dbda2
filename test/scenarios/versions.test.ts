import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { createDatabase, sql } from '../support/database.js';
import { objectOf, startToolgate, useToolgate, type Client } from '../support/toolgate.js';
import { cliOf, newToolIn, toolAt, versionsOf } from '../support/versions.js';

const world = useToolgate();
let production: Client;
beforeAll(async () => {
  production = (await startToolgate(await createDatabase())).owner;
  await production.apply({ upstreams: [{ name: 'up', url: world.upstream.url }] });
});

const now = { release: 'now' };
const plan = { release: { steps: [50, 100] } };

const newTool = () => newToolIn(world);

async function rolledBack() {
  const tool = newTool();
  await tool.apply('good');
  await tool.apply('bad', { ...now, description: 'Broken.' });
  await tool.post('release', { version: 1 });
  return {
    ...tool,
    applyBad: (more = {}, query = '') => tool.apply('bad', { description: 'Broken.', ...more }, query),
  };
}

describe('after a rollback', () => {
  test('the same definition changes nothing and is drift, until it is asked for again', async () => {
    const tool = await rolledBack();
    for (const more of [{}, now, plan])
      expect(await tool.applyBad(more)).toMatchObject({
        changes: [],
        drift: [{ tool: tool.name, served: 1, version: 2, reason: expect.stringContaining('--again') }],
      });
    expect(await tool.served()).toBe('/good');
    for (const _ of [1, 2]) await tool.applyBad({}, '?again=true');
    expect(await tool.versions()).toEqual(['stable /good', 'rolled_back /bad', 'held /bad']);
  });

  test('a keyword edit makes no version, from either definition', async () => {
    const tool = await rolledBack();
    const edits = [await tool.apply('good', { keywords: ['a'] }), await tool.applyBad({ keywords: ['b'] })];
    for (const { changes } of edits)
      expect(changes).toMatchObject([{ action: 'updated', fields: ['keywords'] }]);
  });

  test('nothing that has a default takes the bad version', async () => {
    const tool = await rolledBack();
    const get = async (path: string) => (await world.owner.get(path)).body;
    expect(await tool.exported()).toMatchObject({ http: { path: '/good' } });
    expect(await get(`/api/tools/${tool.name}/diff`)).toMatchObject({ from: 1, to: 1 });
    expect((await get(`/api/tools?q=Broken+${tool.name}`)).items).toEqual([]);
    expect((await get(`/api/tools/${tool.name}/warnings`)).items[0].message).toContain('is empty');
    const tester = await world.owner.principal('tester', ['admin', 'everything']);
    expect((await tester.post(`/api/playground/tools/${tool.name}/trial`)).body.version).toBe(1);
    expect((await tool.apply('next')).changes[0].fields).toEqual(['http']);
  });

  test('a form that was opened during the rollout cannot be saved', async () => {
    const tool = newTool();
    await tool.apply('good');
    const { revision } = await tool.apply('bad', plan);
    await tool.post('rollout/abort');
    const edited = { tools: [toolAt(tool.name, 'bad', { description: 'Edited.' })] };
    expect((await world.owner.post(`/api/apply?ifUnchangedSince=${revision}`, edited)).status).toBe(409);
  });

  test('a rule that only the bad version fits stops no routine apply, and no new rule is held to that version', async () => {
    const tool = newTool();
    const taking = (name: string) => ({ parameters: objectOf({ [name]: { type: 'number' } }), ...now });
    const roleOf = (name: string) => ({
      name,
      rules: [{ decision: 'deny', tools: [tool.name], when: { cents: { gt: 1 } } }],
    });
    await tool.apply('good', taking('amount'));
    const manifest = { tools: [toolAt(tool.name, 'bad', taking('cents'))], roles: [roleOf('cents')] };
    await world.owner.apply(manifest);
    await tool.post('release', { version: 1 });
    for (const same of [manifest, { tools: manifest.tools }, (await world.owner.get('/api/manifest')).text])
      expect((await world.owner.apply(same)).changes).toEqual([]);
    expect((await world.owner.post('/api/apply', { roles: [roleOf('other')] })).status).toBe(400);
  });

  test('a tool that has no other version is left out of an export, unless a workflow names it', async () => {
    const tool = newTool();
    await tool.apply('bad', plan);
    expect(await tool.exported()).toMatchObject({ release: 'hold' });
    await tool.post('rollout/abort');
    expect(await tool.exported()).toBeUndefined();
    expect((await tool.apply('bad')).drift).toMatchObject([{ served: null, kind: 'rolled_back' }]);

    const flow = { name: 'flow', workflow: { steps: [{ id: 'one', tool: tool.name }] } };
    await world.owner.apply({ tools: [flow] });
    const { drift } = await production.apply({ tools: [flow, await tool.exported()] });
    expect(drift).toMatchObject([{ tool: tool.name, served: null }]);
  });

  test('a workflow that was rolled back keeps no tool from being retired', async () => {
    const [kept, dropped] = [newTool(), newTool()];
    for (const step of [kept, dropped]) {
      await step.apply('a');
      await world.owner.apply({
        tools: [{ name: 'chain', workflow: { steps: [{ id: 'one', tool: step.name }] }, ...now }],
      });
    }
    await world.owner.post('/api/tools/chain/release', { version: 1 });
    const retire = async ({ name }) => (await world.owner.delete(`/api/tools/${name}`)).status;
    expect([await retire(kept), await retire(dropped)]).toEqual([409, 200]);
  });
});

describe('a rollback is remembered', () => {
  const retire = ({ name }, path = '') => world.owner.delete(`/api/tools/${name}${path}`);
  const stillRefused = { changes: [], drift: [{ kind: 'rolled_back' }] };

  test.each(['', '/versions/2'])('through the retirement of the tool%s', async (path) => {
    const tool = await rolledBack();
    await retire(tool, path);
    for (const more of [{}, now, plan]) expect(await tool.applyBad(more)).toMatchObject(stillRefused);
    expect(await tool.served()).toBe(path ? '/good' : 'unknown_tool');
    await tool.applyBad(now, '?again=true');
    await retire(tool);
    await tool.applyBad();
    expect(await tool.served()).toBe('/bad');
  });

  test('by a restore of a tool that has nothing else', async () => {
    const tool = newTool();
    await tool.apply('bad', plan);
    await tool.post('rollout/abort');
    await retire(tool);
    expect((await tool.post('restore', now)).body.error.message).toContain('was rolled back');
    await tool.post('restore');
    expect(await tool.apply('bad', now)).toMatchObject(stillRefused);
    await tool.post('release', { version: 2 });
    expect(await tool.served()).toBe('/bad');
  });

  async function withHeldDuplicate() {
    const tool = await rolledBack();
    await tool.applyBad({}, '?again=true');
    for (const version of [2, 1]) await tool.post('release', { version });
    return tool;
  }

  test('though a duplicate was held before it', async () => {
    expect(await (await withHeldDuplicate()).applyBad(now)).toMatchObject(stillRefused);
  });

  test('from the history that an earlier release left', async () => {
    const [retired, forgiven, duplicate] = [
      await rolledBack(),
      await rolledBack(),
      await withHeldDuplicate(),
    ];
    await forgiven.applyBad(now, '?again=true');
    const [aborted, interrupted] = [newTool(), newTool()];
    for (const tool of [aborted, interrupted]) await tool.apply('a', plan);
    await aborted.post('rollout/abort');
    for (const tool of [retired, forgiven, aborted, interrupted]) await retire(tool);
    await sql(world.database, `UPDATE tool_versions SET state = 'held' WHERE (tool, version) = ($1, 3)`, [
      duplicate.name,
    ]);
    const migration = readFileSync('prisma/migrations/0013_remembered_rollbacks.sql', 'utf8');
    await sql(world.database, `ALTER TABLE tool_versions DROP rolled_back, DROP from_source; ${migration}`);

    for (const tool of [retired, duplicate]) expect(await tool.applyBad(now)).toMatchObject(stillRefused);
    expect(await aborted.apply('a', now)).toMatchObject(stillRefused);
    expect([(await forgiven.applyBad()).drift, (await interrupted.apply('a')).drift]).toEqual([[], []]);
  });
});

describe('a held version that is older than the stable one', () => {
  async function outOfOrder() {
    const tool = newTool();
    for (const path of ['a', 'b']) await tool.apply(path);
    await tool.apply('c', plan);
    await tool.post('rollout/promote');
    await tool.apply('b', now);
    const rollout = async () => (await world.owner.get(`/api/tools/${tool.name}/rollout`)).body;
    return { ...tool, rollout };
  }

  test('is released as any other, and rolls nothing back', async () => {
    const tool = await outOfOrder();
    expect(await tool.versions()).toEqual(['superseded /a', 'stable /b', 'superseded /c']);
    expect((await tool.rollout()).state).toBe('promoted');
    await tool.apply('c', now);
    expect(await tool.served()).toBe('/c');
  });

  test('is rolled back to the one that it replaced', async () => {
    const tool = await outOfOrder();
    await cliOf(world.owner)('rollback', tool.name);
    expect(await tool.versions()).toEqual(['superseded /a', 'rolled_back /b', 'stable /c']);
    expect((await tool.rollout()).state).toBe('promoted');
    await cliOf(world.owner)('rollback', tool.name);
    await tool.apply('d', now);
    expect(await tool.rollout()).toMatchObject({
      state: 'rolled_back',
      reason: expect.stringContaining('to version 1'),
    });
  });
});

describe('a definition that a version has', () => {
  test('is released, rolled out and promoted as that version', async () => {
    const tool = newTool();
    await tool.apply('a');
    await tool.apply('b');
    expect((await tool.apply('a', { keywords: ['灯'] })).drift).toEqual([]);
    expect(await tool.apply('b', { keywords: ['灯'], ...now })).toMatchObject({
      changes: [{ action: 'released', version: 2 }],
      drift: [],
    });
    expect(await tool.served()).toBe('/b');

    await tool.apply('c');
    expect((await tool.apply('c', plan)).drift).toMatchObject([{ served: 2, kind: 'rolling_out' }]);
    expect((await tool.apply('c', plan)).changes).toEqual([]);
    expect((await tool.apply('b', now)).warnings).toContainEqual(
      expect.objectContaining({ message: expect.stringContaining('toolgate rollback') }),
    );
    await tool.apply('c', now);
    expect((await world.owner.get(`/api/tools/${tool.name}/rollout`)).body.state).toBe('promoted');
    expect(await tool.versions()).toEqual(['superseded /a', 'superseded /b', 'stable /c']);
  });

  test('is what a preview tries, though a newer one is held', async () => {
    const tool = newTool();
    await tool.apply('a');
    await tool.served();
    await tool.apply('b', { parameters: objectOf({ id: { type: 'string' } }, ['id']) });
    expect(
      (await world.owner.post('/api/preview', { tools: [toolAt(tool.name, 'a')] })).body.changed,
    ).toEqual([]);
  });

  test('is a revert where that version is superseded, which can itself be reverted', async () => {
    const tool = newTool();
    for (const path of ['a', 'b']) await tool.apply(path, now);
    expect((await tool.apply('a')).drift).toMatchObject([{ served: 2, version: 3, kind: 'reverted' }]);
    for (const path of ['a', 'b', 'a']) {
      await tool.apply(path, now);
      expect(await tool.served()).toBe(`/${path}`);
    }
  });
});

test('only an apply that says so enables a tool', async () => {
  const tool = newTool();
  await tool.apply('a');
  const before = await tool.exported();
  expect(before).not.toHaveProperty('enabled');
  await tool.post('disable');
  await world.owner.apply({ tools: [before] });
  await tool.apply('b', { keywords: ['x'], ...now });
  expect([await tool.served(), (await tool.exported()).enabled]).toEqual(['unknown_tool', false]);
  await world.owner.delete(`/api/tools/${tool.name}`);
  expect((await tool.apply('b')).warnings).toContainEqual(
    expect.objectContaining({ message: expect.stringContaining('is disabled, and stays so') }),
  );
  expect(await tool.served()).toBe('unknown_tool');
  await tool.apply('b', { enabled: true });
  expect(await tool.served()).toBe('/b');
});

describe('retiring', () => {
  const on = (upstream: string, more = {}) => ({
    http: { upstream, method: 'POST', path: `/${upstream}` },
    ...more,
  });
  const register = (name: string) => world.owner.apply({ upstreams: [{ name, url: world.upstream.url }] });
  const retire = (name: string) => world.owner.delete(`/api/upstreams/${name}`);

  test('an upstream waits for each version that may still serve, and for none that was rolled back', async () => {
    const tool = newTool();
    for (const name of ['old', 'next', 'bad']) await register(name);
    await tool.apply('', on('old'));
    await tool.apply('a', now);
    await tool.apply('', on('bad', now));
    await tool.post('release', { version: 2 });
    expect((await retire('bad')).status).toBe(200);
    expect((await tool.post('release', { version: 3 })).body.error.message).toContain('which is retired');

    await tool.apply('', on('next'));
    for (const [upstream, version] of [
      ['old', 1],
      ['next', 4],
    ] as const) {
      expect((await retire(upstream)).body.error.message).toContain(
        `or their tools: ${tool.name} v${version}.`,
      );
      await world.owner.delete(`/api/tools/${tool.name}/versions/${version}`);
      expect((await retire(upstream)).status).toBe(200);
    }
  });

  test('a tool can be found and undone, with what it last served', async () => {
    const tool = await rolledBack();
    await tool.apply('unseen', { keywords: ['灯'] });
    const listed = async (query: string) =>
      (await world.owner.all(`/api/tools?${query}`)).some(({ name }) => name === tool.name);
    expect([(await tool.post('restore')).status, await listed('state=retired')]).toEqual([409, false]);
    await world.owner.delete(`/api/tools/${tool.name}`);
    expect([await listed(''), await listed('state=retired&q=灯')]).toEqual([false, true]);

    await tool.post('restore');
    expect([await tool.served(), await tool.exported()]).toMatchObject([
      'unknown_tool',
      { keywords: ['灯'], http: { path: '/good' } },
    ]);
    await world.owner.delete(`/api/tools/${tool.name}`);
    await tool.post('restore', now);
    expect([await tool.served(), (await tool.versions()).length]).toEqual(['/good', 5]);
    expect((await world.owner.post('/api/tools/never_was/restore')).status).toBe(404);
  });

  test('a tool whose upstream is gone stays retired', async () => {
    const tool = newTool();
    await register('gone');
    await tool.apply('', on('gone'));
    await world.owner.delete(`/api/tools/${tool.name}`);
    await retire('gone');
    const { status, body } = await tool.post('restore');
    expect([status, body.error.message]).toEqual([
      409,
      expect.stringContaining('its upstream gone is retired'),
    ]);
    expect(await tool.versions()).toEqual(['retired /gone']);
  });
});

test('whatever is applied, released, rolled back, retired and restored, what is reported is what is served', async () => {
  type Retirement = 'retire' | 'retire 2' | 'restore' | 'restore now';
  const step = fc.oneof(
    {
      weight: 2,
      arbitrary: fc.record({
        path: fc.constantFrom('a', 'b', 'c'),
        release: fc.constantFrom(undefined, 'now', 'now', 'hold', plan.release),
        again: fc.constantFrom(false, false, false, true),
      }),
    },
    { weight: 1, arbitrary: fc.constantFrom<number | 'abort'>(1, 1, 2, 3, 'abort') },
    { weight: 1, arbitrary: fc.constantFrom<Retirement>('retire', 'retire 2', 'restore', 'restore now') },
  );
  const stableIn = (versions: string[]) => versions.find((version) => version.startsWith('stable'));
  const property = fc.asyncProperty(fc.array(step, { minLength: 8, maxLength: 14 }), async (steps) => {
    const tool = newTool();
    await tool.apply('a', steps.length % 3 === 0 ? plan : {});
    // The paths that were rolled back, and have not been served to everyone since.
    const refused = new Set<string>();
    let before = await tool.versions();
    async function observe() {
      const after = await tool.versions();
      for (const [index, version] of after.entries())
        if (version.startsWith('rolled_back') && version !== before[index]) refused.add(version.slice(-1));
      refused.delete(stableIn(after)?.slice(-1) ?? '');
      before = after;
    }
    for (const next of steps) {
      await observe();
      if (typeof next === 'number' || next === 'abort') {
        await (next === 'abort' ? tool.post('rollout/abort') : tool.post('release', { version: next }));
        continue;
      }
      if (typeof next === 'string') {
        await world.owner.delete(`/api/tools/${tool.name}${next === 'retire 2' ? '/versions/2' : ''}`);
        if (next.startsWith('restore')) await tool.post('restore', next === 'restore' ? {} : now);
        expect([...refused]).not.toContain(stableIn(await tool.versions())?.slice(-1));
        continue;
      }
      const { path, release, again } = next;
      const send = async (more = '') =>
        (
          await world.owner.post(`/api/apply?again=${again}${more}`, {
            tools: [toolAt(tool.name, path, { release })],
          })
        ).body;
      const [dry, real, repeat] = [await send('&dryRun=true'), await send(), await send()];
      const after = await tool.versions();
      expect({ ...dry, revision: 0 }).toEqual({ ...real, revision: 0 });
      if (real.error) {
        expect([real.error.message, after]).toEqual([expect.stringContaining('already rolling out'), before]);
        continue;
      }
      expect([repeat.changes, repeat.drift]).toEqual([[], real.drift]);
      const equal = before.filter((version) => version.endsWith(path));
      const exists = equal.some((version) => /^(stable|candidate|held)/.test(version));
      const isRefused = !exists && !again && refused.has(path);
      if (isRefused) expect(after).toEqual(before);
      else expect(after.length).toBe(before.length + (exists ? 0 : 1));
      const isFirst = release === undefined && before.every((version) => version.startsWith('retired'));
      expect(stableIn(after)).toBe(
        (release === 'now' || isFirst) && !isRefused ? `stable /${path}` : stableIn(before),
      );
      expect(real.drift).toHaveLength(stableIn(after) === `stable /${path}` ? 0 : 1);
    }

    const stable = stableIn(await tool.versions());
    const exported = { tools: [await tool.exported()].filter(Boolean) };
    expect((await world.owner.apply(exported)).changes).toEqual([]);
    await production.apply(exported);
    expect(exported.tools.length > 0 ? stableIn(await versionsOf(production, tool.name)) : undefined).toBe(
      stable,
    );
  });
  await fc.assert(property, { seed: Number(process.env.SEED ?? 1), numRuns: 30, endOnFailure: true });
});
