import { parse } from 'csv-parse/sync';
import { calls, says } from '../support/model.js';
import { toolgate } from '../support/process.js';
import { ScriptedProvider } from '../support/scripted-provider.js';
import { Client, httpTool, objectOf, useToolgate } from '../support/toolgate.js';
import { until } from '../support/until.js';
import { inTurn, json, Upstream } from '../support/upstream.js';

const provider = new ScriptedProvider(['public']);
beforeAll(() => provider.listen());
afterAll(() => provider.close());
const world = useToolgate(() => provider.settings);
const people = {} as Record<'admin' | 'approver' | 'auditor', Client>;
beforeAll(async () => {
  for (const role of ['admin', 'approver', 'auditor'])
    people[role] = await world.owner.principal(`the_${role}`, [role]);
});

const revisionOf = async (path: string) => String((await world.owner.get(path)).headers['toolgate-revision']);
const amount = objectOf({ amount: { type: 'number' }, pin: { type: 'string', writeOnly: true } });

test('an action on a tool is refused once anything about it has moved, and only then', async () => {
  const tool = await world.tool();
  const path = `/api/tools/${tool}`;
  for (const description of ['two', 'three'])
    await world.owner.apply({ tools: [httpTool(tool, { description })] });
  await world.owner.post(`${path}/rollout`, { version: 2, steps: [5, 50, 100] });
  const seen = `?ifUnchangedSince=${await revisionOf(path)}`;
  await world.tool();
  expect((await people.admin.post(`${path}/rollout/advance${seen}`)).body.percent).toBe(50);
  const refusals = [
    await world.owner.post(`${path}/rollout/advance${seen}`),
    await world.owner.post(`${path}/release${seen}`, { version: 3 }),
    await world.owner.post(`${path}/enable${seen}`),
    await world.owner.delete(`${path}/versions/3${seen}`),
    await world.owner.delete(path + seen),
  ];
  for (const { body } of refusals)
    expect(body.error).toMatchObject({ code: 'conflict', details: { actor: 'the_admin', name: tool } });
  expect((await world.owner.get(`/api/changes/${refusals[0].body.error.details.change}`)).body.action).toBe(
    'advanced',
  );
  expect((await world.owner.post(`${path}/rollout/abort?version=3`)).status).toBe(409);
  expect((await world.owner.get(path)).body).toMatchObject({ stable: 1, rollout: { percent: 50 } });
  expect((await new Client(world.server).get('/auth/state')).headers['toolgate-revision']).toBeUndefined();
});

test('a promotion that was rolled back says so, until it is released again', async () => {
  const tool = await world.tool();
  const path = `/api/tools/${tool}`;
  await world.owner.apply({ tools: [httpTool(tool, { description: 'two', release: { steps: [100] } })] });
  const states = async () => [
    (await world.owner.get(path)).body.rollout,
    (await world.owner.get(`${path}/rollout`)).body,
  ];
  await world.owner.post(`${path}/release`, { version: 1 });
  const undone = { state: 'rolled_back', percent: 0, reason: expect.stringContaining('later rolled back') };
  expect(await states()).toMatchObject([undone, undone]);
  await world.owner.post(`${path}/release`, { version: 2 });
  expect(await states()).toMatchObject([{ state: 'promoted' }, { state: 'promoted' }]);
});

test('a repeated request issues one key, and the last key of an owner is marked and can be kept', async () => {
  const issue = `/api/principals/the_admin/keys?ifUnchangedSince=${await revisionOf('/api/principals')}`;
  expect([(await world.owner.post(issue)).status, (await world.owner.post(issue)).status]).toEqual([
    200, 409,
  ]);
  const [only] = await world.owner.all('/api/principals/owner/keys');
  expect([only.lastOwnerKey, (await world.owner.delete(`/api/keys/${only.id}?unlessLast`)).status]).toEqual([
    true,
    409,
  ]);
  const handOver = { principals: [{ name: 'heir', roles: ['owner'] }, { name: 'owner' }] };
  expect((await world.owner.post('/api/apply', handOver)).body.error.message).toContain(
    'no owner with a key',
  );
  const refused = await toolgate([
    'keys',
    'revoke',
    only.id,
    '--url',
    world.server.admin,
    '--key',
    world.owner.key!,
  ]);
  expect([refused.code, refused.stderr]).toEqual([1, expect.stringContaining('--force')]);
  const { id } = (await world.owner.post('/api/principals/owner/keys')).body;
  expect((await world.owner.all('/api/principals/owner/keys')).some((key) => key.lastOwnerKey)).toBe(false);
  expect((await world.owner.delete(`/api/keys/${id}?unlessLast`)).status).toBe(200);
});

test('each count by status equals the search by that status, and what fails is named', async () => {
  const upstream = await Upstream.start();
  const http = (name: string) => ({ upstream: name, method: 'POST', path: '/' });
  await world.owner.apply({
    upstreams: [
      ...['broken', 'locked', 'picky'].map((name) => ({ name, url: `${upstream.url}/${name}` })),
      ...['dead', 'spare'].map((name) => ({ name, kind: 'model', url: `${upstream.url}/${name}` })),
    ],
    tools: [
      { name: 'broken', effect: 'read', retries: 0, http: http('broken') },
      { name: 'doubtful', http: http('broken') },
      { name: 'locked', http: http('locked') },
      { name: 'picky', http: http('picky') },
    ],
    agents: [
      {
        name: 'desk',
        upstream: 'dead',
        model: 'm',
        retries: 0,
        fallbacks: [{ upstream: 'spare', model: 'm' }],
      },
    ],
  });
  upstream.handler = (response, seen) => {
    const name = seen.url.split('/')[1];
    return (name === 'spare' ? says('Hello') : json({}, { locked: 401, picky: 404 }[name] ?? 500))(
      response,
      seen,
    );
  };
  const caller = await world.owner.withRules('tester', [
    { decision: 'allow', tools: ['*'], agents: ['desk'] },
  ]);
  for (const [tool, times] of Object.entries({ broken: 40, doubtful: 1, locked: 2, picky: 3, nope: 1 }))
    for (let n = 0; n < times; n++) await caller.invoke(tool);
  await caller.post('/v1/chat/completions', { model: 'desk', messages: [{ role: 'user', content: 'Hi' }] });
  await upstream.close();

  const {
    calls: all,
    statuses,
    refused,
    from,
    to,
  } = (await world.owner.get('/api/statistics?principal=tester')).body;
  const listed = async (filter: string) =>
    (await world.owner.all(`/api/invocations?principal=tester&from=${from}&to=${to}&${filter}`)).length;
  expect([all, statuses.unknown, statuses.refused > 20, refused]).toEqual([
    await listed('ended'),
    1,
    true,
    statuses.refused,
  ]);
  for (const [status, count] of Object.entries(statuses))
    expect([status, await listed(`status=${status}`)]).toEqual([status, count]);

  const { failing, down } = (await world.owner.get('/api/attention')).body;
  expect(failing).toEqual([
    { tool: 'broken', calls: 40, succeeded: 0, errorCode: 'upstream_error', status: 500 },
    { tool: 'picky', calls: 3, succeeded: 0, errorCode: 'upstream_error', status: 404 },
  ]);
  expect(down).toEqual([
    { upstream: 'broken', calls: 41, succeeded: 0, status: 500 },
    { upstream: 'locked', calls: 2, succeeded: 0, status: 401 },
    { upstream: 'dead', turns: 1, failed: 1, status: 500 },
  ]);
});

test('apply warns of an ask that no allow of its role reaches', async () => {
  const [a, b] = [await world.tool({ parameters: amount }), await world.tool({ parameters: amount })];
  const rule = (decision: string, tools: string[], tests?: object) => ({
    decision,
    tools,
    when: tests && { amount: tests },
  });
  const warned = async (...rules: object[]) =>
    (await world.owner.apply({ roles: [{ name: 'r', rules }] }, '?dryRun')).warnings.map(
      ({ path, wording }) => [path, wording.values.tools],
    );
  const [small, ask] = [rule('allow', [a], { lte: 200 }), rule('ask', [a, b], { gt: 200 })];
  expect(await warned(small, ask, rule('deny', [a], { gt: 2000 }))).toEqual([['roles[0].rules[1]', [a]]]);
  expect(await warned(small, rule('allow', [b]), ask)).toEqual([['roles[0].rules[2]', [a]]]);
  expect(await warned(ask)).toEqual([['roles[0].rules[0]', [a, b]]]);
  expect(await warned(small, ask, rule('allow', [a], { gt: 200 }))).toEqual([]);
  expect(await warned(rule('allow', [a]), rule('ask', ['*']))).toEqual([]);
});

test('an approver learns the words of a held call’s tool and how the call ended, and nothing of other calls', async () => {
  const item = objectOf({ sku: { type: 'string', description: 'Which article', default: 'internal' } });
  const parameters = {
    ...objectOf({
      items: { type: 'array', description: 'What is sent back', items: { $ref: '#/$defs/item' } },
    }),
    $defs: { item },
  };
  const tool = await world.tool({ description: 'Pays money back.', parameters });
  const clerk = await world.owner.withRules(
    'asker',
    ['allow', 'ask'].map((decision) => ({ decision, tools: [tool] })),
  );
  const [{ id }, plain] = [(await clerk.invoke(tool)).body, (await world.caller.invoke(tool)).body];
  const [held] = (await people.approver.record(id)).events;
  expect([held.detail.allowedBy.index, held.detail.rule.index]).toEqual([0, 1]);
  await people.approver.post(`/api/invocations/${id}/approve`);
  await clerk.ended(id);
  expect((await people.approver.get(`/api/invocations/${id}/tool`)).body).toEqual({
    description: 'Pays money back.',
    fields: {
      items: { description: 'What is sent back', fields: { sku: { description: 'Which article' } } },
    },
  });
  expect((await people.approver.get(`/api/statuses?ids=${id},${plain.id}`)).body.items).toEqual([
    {
      id,
      tool,
      status: 'succeeded',
      approver: 'the_approver',
      step: null,
      durationMs: expect.any(Number),
      finishedAt: expect.any(String),
    },
  ]);
  expect((await people.approver.get(`/api/invocations/${plain.id}/tool`)).status).toBe(404);
});

test('a denial is explained by the rules of its time, and never decided again on a mask', async () => {
  const tool = await world.tool({ parameters: amount });
  const rules = (lte: number) => [
    { decision: 'allow', tools: [tool], when: { amount: { lte } } },
    { decision: 'deny', tools: [tool], when: { pin: { exists: true, eq: '0000' } } },
  ];
  const clerk = await world.owner.withRules('limited', rules(10));
  const [large, secret] = [
    (await clerk.invoke(tool, { amount: 50 })).body,
    (await clerk.invoke(tool, { amount: 1, pin: '0000' })).body,
  ];
  await world.owner.apply({ roles: [{ name: 'limited', rules: rules(100) }] });
  const explained = async (who: Client, { id }) => (await who.get(`/api/invocations/${id}/explanation`)).body;
  const then = {
    roles: ['limited'],
    rules: expect.arrayContaining([{ ...rules(10)[0], role: 'limited', index: 0 }]),
  };
  expect(await explained(people.auditor, large)).toEqual({ ...then, now: 'allow' });
  expect(await explained(people.admin, large)).toEqual({ ...then, now: 'needs_auditor' });
  expect((await explained(people.auditor, secret)).now).toBe('masked');
});

test('calls with an SSO token are explained and replayed from the claims that mappings read', async () => {
  const tool = await world.tool({ parameters: amount });
  const role = (lte: number) => ({
    name: 'support',
    rules: [{ decision: 'allow', tools: [tool], when: { amount: { lte } } }],
  });
  const mapping = (match: object) => ({ name: 'support', match, roles: ['support'] });
  await world.owner.apply({ roles: [role(100)], ssoMappings: [mapping({ groups: 'support' })] });
  const li = await provider.bearer(world.server, { sub: 'li', groups: ['support', 'night'], salary: 123456 });
  const [small, large] = [
    (await li.invoke(tool, { amount: 80 })).body.id,
    (await li.invoke(tool, { amount: 500 })).body.id,
  ];
  expect(await people.auditor.record(small)).not.toHaveProperty('claims');
  const explained = async (who: Client) => (await who.get(`/api/invocations/${large}/explanation`)).body;
  const then = { roles: ['support'], rules: [expect.objectContaining(role(100).rules[0])] };
  expect(await explained(people.auditor)).toEqual({
    ...then,
    now: 'deny',
    claims: { groups: ['support', 'night'] },
  });
  expect(await explained(people.admin)).toEqual({ ...then, now: 'needs_auditor' });

  const preview = async (who: Client, manifest: object) => {
    const { changed, undecidable } = (await who.post('/api/preview', manifest)).body;
    return [...changed, ...undecidable].map(
      ({ invocationId, after, reason }) => `${invocationId === small ? 80 : 500} ${after ?? reason}`,
    );
  };
  expect(await preview(people.auditor, { roles: [role(50)] })).toEqual(['80 deny']);
  expect(await preview(people.auditor, { ssoMappings: [mapping({ groups: 'night' })] })).toEqual([]);
  expect(await preview(people.auditor, { ssoMappings: [mapping({ groups: 'day' })] })).toEqual(['80 deny']);
  expect(await preview(people.auditor, { ssoMappings: [mapping({ salary: 1 })] })).toEqual([
    '500 sso',
    '80 sso',
  ]);
  for (const manifest of [
    { roles: [role(50)] },
    ...['night', 'day'].map((groups) => ({ ssoMappings: [mapping({ groups })] })),
  ])
    expect(await preview(people.admin, manifest)).toEqual(['500 needs_auditor', '80 needs_auditor']);

  await world.owner.post('/api/audit/erase', { endUser: 'li' });
  expect(await explained(people.auditor)).toEqual({ roles: null, rules: [], now: 'sso' });
  expect((await people.auditor.post('/api/audit/verify')).body.ok).toBe(true);
});

test('the playground makes a write once for each value of once, and finds the run of a lost answer', async () => {
  const tool = await world.tool({ parameters: amount });
  await world.owner.apply({
    upstreams: [{ name: 'llm', kind: 'model', url: world.upstream.url }],
    agents: [{ name: 'payer', upstream: 'llm', model: 'm' }],
  });
  const player = await world.owner.withRules('player', [
    { decision: 'allow', tools: [tool], agents: ['payer'] },
  ]);
  const [one, two, three] = ['1', '2', '3'].map((digit) => digit.repeat(32));
  const run = async (once: string, n: number) =>
    (await player.post(`/api/playground/tools/${tool}/invoke?once=${once}`, { arguments: { amount: n } }))
      .body.id;
  const ids = [...(await Promise.all([run(one, 5), run(one, 5)])), await run(one, 6), await run(two, 5)];
  expect([ids[0] === ids[1], new Set(ids).size, world.upstream.requests.length]).toEqual([true, 3, 3]);

  await world.owner.apply({ tools: [httpTool('lookup', { effect: 'read' })] });
  const read = async () =>
    (await world.caller.post(`/api/playground/tools/lookup/invoke?once=${one}`)).body.id;
  expect(await read()).not.toBe(await read());
  const reordered = [];
  for (const args of [
    { amount: 1, pin: 'a' },
    { pin: 'a', amount: 1 },
  ])
    reordered.push(
      (await player.post(`/api/playground/tools/${tool}/invoke?once=${one}`, { arguments: args })).body
        .repeat,
    );
  expect(reordered).toEqual([undefined, true]);

  world.upstream.handler = inTurn(calls([tool, { amount: 7, pin: 'secret-pin' }]), json({}), says('Paid.'));
  await player.post(`/api/playground/chat?once=${three}`, {
    agent: 'payer',
    messages: [{ role: 'user', content: 'Pay' }],
  });
  expect((await player.get(`/api/playground/chat/${three}`)).body).toMatchObject({
    status: 'succeeded',
    invocations: [{ tool, status: 'succeeded', arguments: { amount: 7, pin: '[masked]' } }],
  });
  expect((await world.owner.get(`/api/playground/chat/${three}`)).status).toBe(404);
});

test.each([
  ['Asia/Shanghai', '+08:00'],
  ['Asia/Kathmandu', '+05:45'],
  ['Pacific/Marquesas', '-09:30'],
  ['UTC', '+00:00'],
])('an export for %s has the same instants, at %s', async (zone, offset) => {
  const { id } = (await world.caller.invoke(await world.tool())).body;
  const { startedAt } = await until(() => world.owner.record(id));
  const exported = async (format: string) =>
    (await world.owner.get(`/api/audit/export?ids=${id}&timeZone=${zone}&format=${format}`)).text;
  const [row] = parse<any>(await exported('csv'), { bom: true, columns: true });
  expect([row.startedAt.slice(-6), Date.parse(row.startedAt)]).toEqual([offset, Date.parse(startedAt)]);
  expect(await exported('jsonl')).toContain(`"startedAt":"${row.startedAt}"`);
  expect((await world.owner.get('/api/audit/export?timeZone=Mars')).body.error.message).toContain(
    'must be a time zone',
  );
});

test('changes are found by part of a name or an actor, with wildcards as text', async () => {
  await people.admin.apply({ roles: [{ name: 'Night_Shift' }, { name: 'nightXshift' }] });
  await world.owner.principal('night_bot', []);
  const found = async (q: string) =>
    (await world.owner.all(`/api/changes?q=${encodeURIComponent(q)}`)).map(({ kind, name }) =>
      kind === 'key' ? kind : name,
    );
  expect([await found('NIGHT_'), await found('%')]).toEqual([['key', 'night_bot', 'Night_Shift'], []]);
  expect(await found('he_admin')).toContain('nightXshift');
});
