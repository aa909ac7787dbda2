import { sql } from '../support/database.js';
import { ScriptedServer } from '../support/mcp.js';
import { objectOf, useToolgate } from '../support/toolgate.js';
import { cliOf, manifestFile } from '../support/versions.js';

const world = useToolgate();

const documentOf = (...operations: string[]) => ({
  openapi: '3.0.3',
  paths: Object.fromEntries(operations.map((id) => [`/${id}`, { post: { operationId: id, tags: [id[0]] } }])),
});
const toolsOf = async (prefix: string) =>
  Object.fromEntries(
    (await world.owner.all(`/api/tools?q=${prefix}`)).map(({ name, versions }) => [
      name.slice(prefix.length),
      versions.map(({ state }) => state).join(),
    ]),
  );

let upstreams = 0;
async function upstream(more = {}) {
  const name = `api${++upstreams}`;
  await world.owner.apply({ upstreams: [{ name, url: world.upstream.url, ...more }] });
  const post = async (action: string, body = {}) =>
    (await world.owner.post(`/api/upstreams/${name}/${action}`, body)).body;
  return { name, run: (body = {}) => post('import', body), check: () => post('check') };
}

describe('a later import', () => {
  test('keeps the picks, the prefix and the group, and holds what is new', async () => {
    const { run } = await upstream();
    const choices = { prefix: 'picked_', group: '订单', include: { tools: ['POST /a1'] } };
    await run({ document: documentOf('a1', 'b1'), ...choices });
    const document = documentOf('a1', 'b1', 'b2');
    const [dry, real] = [await run({ document, dryRun: true }), await run({ document })];
    expect(real).toEqual({ ...dry, revision: dry.revision + 1 });
    expect(real).toMatchObject({
      ...choices,
      leftOut: ['POST /b1'],
      tools: [
        { state: 'unchanged', held: false },
        { state: 'new', held: true },
      ],
    });
    expect((await run({ document })).tools).toMatchObject([{ name: 'picked_a1' }, { name: 'picked_b2' }]);
    expect(await toolsOf('picked_')).toEqual({ a1: 'stable', b2: 'held' });
    expect((await world.caller.invoke('picked_b2')).status).toBe(404);

    await run({ document, include: {} });
    expect(await toolsOf('picked_')).toEqual({ a1: 'stable', b1: 'held', b2: 'held' });
  });

  test("keeps an admin's allowSlashes, and not one that the source took back", async () => {
    const { name, run } = await upstream();
    const files = (allowReserved: boolean, ...more: object[]) => ({
      openapi: '3.0.3',
      paths: Object.fromEntries(
        ['ours', 'theirs'].map((id) => {
          const key = { name: 'key', in: 'path', allowReserved: allowReserved && id === 'theirs' };
          return [`/${id}/{key}`, { get: { operationId: id, parameters: [key, ...more] } }];
        }),
      ),
    });
    await run({ document: files(true) });
    const { tools } = (await world.owner.get('/api/manifest')).body;
    const tool = tools.find((entry) => entry.name === `${name}_ours`);
    const key = { in: 'path', allowSlashes: true, otherPaths: ['/ours/**/acl'] };
    await world.owner.apply({
      tools: [{ ...tool, http: { ...tool.http, params: { key } }, release: 'now' }],
    });
    await run({ document: files(false, { name: 'rev', in: 'query' }) });
    const newest = async (id: string, version: number) =>
      (await world.owner.get(`/api/tools/${name}_${id}`)).body.versions.find((one) => one.version === version)
        .http.params;
    expect([await newest('ours', 3), await newest('theirs', 2)]).toEqual([
      { key, rev: { in: 'query' } },
      { key: { in: 'path' }, rev: { in: 'query' } },
    ]);
  });

  test('keeps a filter for new operations too, and takes another from the command line', async () => {
    const { name } = await upstream();
    const cli = (operations: string[], ...flags: string[]) =>
      cliOf(world.owner)('import', name, manifestFile(documentOf(...operations)), ...flags);
    await cli(['a1', 'b1'], '--tag', 'a', '--prefix', 'tagged_');
    expect((await cli(['a1', 'a2', 'b1', 'b2'])).stdout).toMatch(/tagged_a2 .*held[^]*2 left out/);
    expect(await toolsOf('tagged_')).toEqual({ a1: 'stable', a2: 'held' });
    expect(await cli(['b1'])).toMatchObject({ code: 1, stderr: expect.stringContaining('--all') });
    await cli(['a1', 'a2', 'b1'], '--all', '--release');
    expect(await toolsOf('tagged_')).toEqual({ a1: 'stable', a2: 'stable', b1: 'stable' });
  });

  test("leaves an admin's group and a disabled tool alone, also where a form repeats the choices", async () => {
    const { name, run } = await upstream();
    const { prefix, group, include } = await run({ document: documentOf('a1') });
    const tool = (await world.owner.get('/api/manifest')).body.tools.find(
      (entry) => entry.name === `${name}_a1`,
    );
    await world.owner.apply({ tools: [{ ...tool, group: 'ours', enabled: false }] });
    expect((await run({ document: documentOf('a1'), prefix, group, include })).changes).toEqual([]);
    expect((await run({ document: documentOf('a1'), group: 'moved' })).changes).toMatchObject([
      { fields: ['group'] },
    ]);
  });
});

const text = { type: 'string' };
async function served() {
  const server = await ScriptedServer.start();
  const offer = (argument: string, description = 'Works.') =>
    void (server.tools = [
      { name: 'work', description, inputSchema: objectOf({ [argument]: text, pin: text }) },
    ]);
  offer('id');
  const { name, ...actions } = await upstream({ kind: 'mcp', url: `${server.http.url}/mcp` });
  await actions.run();
  const tool = `${name}_work`;
  const release = (version: number) => world.owner.post(`/api/tools/${tool}/release`, { version });
  const versions = async () => (await world.owner.get(`/api/tools/${tool}`)).body.versions;
  async function edit(change: (entry: any) => void) {
    const entry = (await world.owner.get('/api/manifest')).body.tools.find((found) => found.name === tool);
    change(entry);
    await world.owner.apply({ tools: [{ ...entry, release: 'now' }] });
  }
  return { ...actions, name, tool, server, offer, release, versions, edit };
}

describe('after a rollback', () => {
  test("an admin's bad edit is in no later version", async () => {
    const { offer, run, release, versions, edit } = await served();
    await edit((tool) => (tool.timeoutMs = 1));
    await release(1);
    offer('id', 'Reworded.');
    await run();
    expect((await versions())[2]).toMatchObject({ description: 'Reworded.', timeoutMs: 10_000 });
  });

  test("the source's bad change is not made again, and its mend keeps an admin's edits and no others", async () => {
    const { offer, run, check, release, versions, edit } = await served();
    await edit((tool) => (tool.parameters.properties.pin.writeOnly = true));
    offer('broken');
    await check();
    await release(3);
    await release(2);
    for (const again of [check, run, check])
      expect(await again()).toMatchObject({
        changes: [],
        warnings: [{ message: expect.stringContaining('rolled back') }],
      });
    for (const argument of ['id', 'broken']) {
      offer(argument);
      expect(await check()).toMatchObject({ changes: [], tools: [{ state: 'unchanged' }] });
    }

    offer('mended');
    await check();
    const { parameters, lostEdits, state } = (await versions())[3];
    expect([parameters.properties, lostEdits, state]).toEqual([
      { mended: text, pin: { ...text, writeOnly: true } },
      undefined,
      'held',
    ]);
  });

  test('a new tool whose only version was rolled back gets no twin', async () => {
    const { name, server, run, check } = await served();
    server.tools.push({ name: 'extra' });
    await check();
    await world.owner.post(`/api/tools/${name}_extra/rollout`, { version: 1 });
    await world.owner.post(`/api/tools/${name}_extra/rollout/abort`);
    for (const again of [check, run]) expect((await again()).changes).toEqual([]);
  });

  test('an edit of the served version is not blocked by what a held one lost', async () => {
    const { offer, check, versions, edit } = await served();
    await edit((tool) => delete tool.parameters.properties.pin && (tool.parameters.required = ['id']));
    offer('other');
    expect((await check()).tools[0].lostEdits).toHaveLength(1);
    await edit((tool) => (tool.description = 'Ours.'));
    expect((await versions()).at(-1)).toMatchObject({ state: 'stable', description: 'Ours.' });
  });

  test('a lost edit that was stored without wording is the same edit', async () => {
    const { name, offer, check, versions, edit } = await served();
    await edit((tool) => (tool.parameters.required = ['id']));
    offer('other');
    await check();
    const { lostEdits, description, parameters, mcp } = (await versions())[2];
    expect(lostEdits).toMatchObject([{ wording: { code: 'edit_required' } }]);
    await sql(
      world.database,
      `UPDATE tool_versions SET lost_edits = (lost_edits::jsonb #- '{0,wording}')::text WHERE upstream = $1`,
      [name],
    );
    const entry = { name: `${name}_work`, group: name, description, parameters, mcp, lostEdits };
    expect((await world.owner.apply({ tools: [entry] })).changes).toEqual([]);
  });
});

test('a check leaves out what was declined, and says in codes what it cannot follow', async () => {
  const server = await ScriptedServer.start();
  const { name, run, check } = await upstream({ kind: 'mcp', url: `${server.http.url}/mcp` });
  server.tools = [{ name: 'read' }, { name: 'wipe' }];
  await run({ include: { tools: ['read'] }, prefix: 'checked_' });
  server.tools = [{ name: 'read', inputSchema: 1 }, { name: 'wipe' }, { name: 'later' }];
  expect((await check()).skipped).toMatchObject([{ source: 'read', wording: { code: 'skipped_no_schema' } }]);
  expect(await toolsOf('checked_')).toEqual({ read: 'stable', later: 'held' });
  expect((await world.owner.get(`/api/upstreams/${name}`)).body.check).toMatchObject({
    error: 'checked_read can no longer follow its source, since its inputSchema is not a schema.',
    wording: { code: 'import_outdated' },
  });
});

const isDrifted = async (tool: string) =>
  (await world.owner.get('/api/attention')).body.drifted.includes(tool);
const statesOf = (versions: { state: string }[]) => versions.map(({ state }) => state).join();

describe("a source's held change", () => {
  test.each(['check', 'run'] as const)(
    'is offered again after an edit of the served version, by a %s',
    async (how) => {
      const { tool, offer, versions, edit, ...actions } = await served();
      offer('tenant');
      await actions[how]();
      expect(await isDrifted(tool)).toBe(true);
      for (const timeoutMs of [5000, 6000]) {
        await edit((entry) => (entry.timeoutMs = timeoutMs));
        expect((await actions[how]()).tools).toMatchObject([{ state: 'changed', held: true }]);
        const { parameters, ...last } = (await versions()).at(-1);
        expect([last.timeoutMs, parameters.properties, await isDrifted(tool)]).toEqual([
          timeoutMs,
          { tenant: text, pin: text },
          true,
        ]);
        expect((await actions[how]()).changes).toEqual([]);
      }
      expect(statesOf(await versions())).toBe('superseded,retired,superseded,retired,stable,held');
    },
  );

  test('of an OpenAPI document is offered again too', async () => {
    const { name, run } = await upstream();
    const taking = (...names: string[]) => {
      const parameters = names.map((name) => ({ name, in: 'query', required: true }));
      return { document: { openapi: '3.0.3', paths: { '/a': { get: { operationId: 'a', parameters } } } } };
    };
    await run(taking('id'));
    await run(taking('id', 'tenant'));
    const { tools } = (await world.owner.get('/api/manifest')).body;
    const entry = tools.find((tool) => tool.name === `${name}_a`);
    await world.owner.apply({ tools: [{ ...entry, timeoutMs: 5000, release: 'now' }] });
    await run(taking('id', 'tenant'));
    expect((await world.owner.get(`/api/tools/${name}_a`)).body.versions[3]).toMatchObject({
      state: 'held',
      timeoutMs: 5000,
      parameters: { required: ['id', 'tenant'] },
      http: { params: { tenant: { in: 'query' } } },
    });
  });

  test("is in the source's next change, with the edit that passed it by", async () => {
    const { offer, check, versions, edit } = await served();
    offer('tenant');
    await check();
    await edit((entry) => (entry.parameters.properties.pin.maxLength = 4));
    offer('tenant', 'Reworded.');
    await check();
    const { description, parameters } = (await versions())[3];
    expect([description, parameters.properties]).toEqual([
      'Reworded.',
      { tenant: text, pin: { ...text, maxLength: 4 } },
    ]);
  });

  test('is not offered again after an edit of that change, or once it is retired', async () => {
    const { tool: name, offer, check, versions } = await served();
    offer('tenant');
    await check();
    const { parameters, mcp, description } = (await versions())[1];
    parameters.properties.tenant = { type: 'integer' };
    await world.owner.apply({ tools: [{ name, parameters, mcp, description, release: 'now' }] });
    expect((await check()).changes).toEqual([]);
    offer('tenant', 'Reworded.');
    await check();
    await world.owner.delete(`/api/tools/${name}/versions/4`);
    expect((await check()).changes).toEqual([]);
  });

  test('is retired when the server withdraws it, and made again when it returns', async () => {
    const { tool, offer, check, versions, edit } = await served();
    await edit((entry) => (entry.description = 'Ours.'));
    for (const [argument, description] of [['tenant'], ['other', 'Reworded.'], ['id']]) {
      offer(argument, description);
      await check();
    }
    expect([statesOf(await versions()), await isDrifted(tool)]).toEqual([
      'superseded,stable,retired,retired',
      false,
    ]);
    offer('tenant');
    expect((await check()).tools).toMatchObject([{ held: true }]);
  });

  test('stays held at an import with a release, which releases only a tool that was never served', async () => {
    const { name, tool, server, offer, run } = await served();
    offer('tenant');
    server.tools.push({ name: 'extra' });
    await run();
    const { tools, warnings } = await run({ release: 'now' });
    expect(tools).toMatchObject([{ state: 'unchanged' }, { state: 'new', held: false }]);
    expect(warnings[0].message).toContain(`toolgate release ${tool} 2`);
    expect(await toolsOf(`${name}_`)).toEqual({ work: 'stable,held', extra: 'stable' });
  });
});

describe('an import that restores', () => {
  const masked = { ...text, writeOnly: true };
  async function changed() {
    const imported = await served();
    await imported.edit((entry) => {
      entry.parameters.properties.pin.writeOnly = true;
      Object.assign(entry, { enabled: false, keywords: ['ours'] });
    });
    imported.offer('next');
    await imported.check();
    async function restore(more = {}) {
      await world.owner.delete(`/api/tools/${imported.tool}`);
      await imported.run({ restore: true, ...more });
      const { versions, enabled, keywords } = (await world.owner.get(`/api/tools/${imported.tool}`)).body;
      expect([enabled, keywords, (await imported.check()).changes]).toEqual([false, ['ours'], []]);
      return [versions.at(-1).state, versions.at(-1).parameters.properties];
    }
    return { ...imported, restore };
  }

  test("holds the source's change, on top of what was served", async () => {
    expect(await (await changed()).restore()).toEqual(['held', { next: text, pin: masked }]);
  });

  test('leaves out a change that was rolled back, also where it releases', async () => {
    const { release, restore } = await changed();
    for (const version of [3, 2]) await release(version);
    expect(await restore({ release: 'now' })).toEqual(['stable', { id: text, pin: masked }]);
  });
});
