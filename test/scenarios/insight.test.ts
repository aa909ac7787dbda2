import { sql } from '../support/database.js';
import { toolgate } from '../support/process.js';
import { httpTool, objectOf, ownerKey, useToolgate, type Client } from '../support/toolgate.js';
import { sleep } from '../support/until.js';
import { inTurn, json } from '../support/upstream.js';

const world = useToolgate();
const run = (args: string[], input?: string) =>
  toolgate(args, { TOOLGATE_ADMIN_URL: world.server.admin, TOOLGATE_KEY: ownerKey }, input);

describe('a diff', () => {
  const v = (schema: object, required: string[] = []) => ({ parameters: objectOf({ v: schema }, required) });
  const tree = (type: string) => ({
    parameters: {
      ...objectOf({ v: { $ref: '#/$defs/n' } }),
      $defs: { n: objectOf({ id: { type }, kids: { type: 'array', items: { $ref: '#/$defs/n' } } }) },
    },
  });

  async function diffOf(before: object, after: object) {
    const tool = await world.tool(before);
    await world.owner.apply({ tools: [httpTool(tool, after)] });
    const marks = async (query: string) =>
      (await world.owner.get(`/api/tools/${tool}/diff${query}`)).body.changes.map(
        ({ path, breaking }) => `${breaking ? '!' : '~'} ${path}`,
      );
    return { tool, forward: await marks(''), back: await marks('?from=2&to=1') };
  }

  test.each([
    ['a newly required argument', v({}), v({}, ['v']), 'parameters.v'],
    [
      'a field newly required in a nullable object',
      v({ anyOf: [objectOf({ a: {} }), { type: 'null' }] }),
      v({ anyOf: [objectOf({ a: {} }, ['a']), { type: 'null' }] }),
      'parameters.v.a',
    ],
    [
      'a field required in one more case',
      v(objectOf({ a: {}, b: {} })),
      v({ ...objectOf({ a: {}, b: {} }), dependentSchemas: { b: { required: ['a'] } } }),
      'parameters.v.a',
    ],
    [
      'an open enum closed',
      v({ anyOf: [{ enum: ['a'] }, { type: 'string' }] }),
      v({ enum: ['a'] }),
      'parameters.v',
    ],
    [
      'an enum narrowed beside another',
      v({ enum: ['a', 'b'] }),
      v({ allOf: [{ enum: ['a', 'b'] }], enum: ['a'] }),
      'parameters.v',
    ],
    [
      'a second, tighter bound',
      v({ maximum: 9 }),
      v({ maximum: 9, allOf: [{ maximum: 5 }] }),
      'parameters.v',
    ],
    ['a forbidden argument', v({}), v(false as never), 'parameters.v'],
    ['a narrower type', v({ type: 'number' }), v({ type: 'integer' }), 'parameters.v'],
    ['null no longer allowed', v({ type: 'string', nullable: true }), v({ type: 'string' }), 'parameters.v'],
    ['a removed enum value', v({ enum: ['a', 'b'] }), v({ enum: ['a'] }), 'parameters.v'],
    ['a new enum', v({ type: 'string' }), v({ type: 'string', enum: ['a'] }), 'parameters.v'],
    ['a lower maximum', v({ maximum: 10 }), v({ maximum: 5 }), 'parameters.v'],
    [
      'a new pattern on items',
      v({ items: { type: 'string' } }),
      v({ items: { type: 'string', pattern: '^a' } }),
      'parameters.v[0]',
    ],
    ['a removed argument', { parameters: objectOf({ v: {}, w: {} }) }, v({}), 'parameters.w'],
    ['a change behind a recursive reference', tree('number'), tree('integer'), 'parameters.v.id'],
    ['fewer picked fields', { result: { pick: ['a', 'b'] } }, { result: { pick: ['a'] } }, 'result'],
    ['queueing', { timeoutMs: 5 }, { timeoutMs: 5, execution: 'queued' }, 'execution'],
  ])('marks %s as breaking, and its reverse as not', async (_, before, after, path) => {
    expect(await diffOf(before, after)).toMatchObject({ forward: [`! ${path}`], back: [`~ ${path}`] });
  });

  test('reads well on the command line', async () => {
    const { tool } = await diffOf(
      { description: 'Old.', ...v({}) },
      { description: 'New.', parameters: objectOf({ v: {}, w: {} }, ['w']) },
    );
    expect((await run(['diff', tool])).stdout).toBe(
      `${tool} v1 → v2: breaks callers\n~ description: changed\n    - "Old."\n    + "New."\n! BREAKING parameters.w: is a new required argument\n`,
    );
    expect((await world.owner.get(`/api/tools/${tool}/diff?to=7`)).body.error.message).toContain(
      'no version 7',
    );
  });
});

test('statistics tell how each version does, and who still calls it', async () => {
  const definition = {
    effect: 'read',
    retries: 0,
    fallback: { value: 0 },
    parameters: objectOf({ n: { type: 'integer' } }),
  };
  const tool = await world.tool(definition);
  world.upstream.handler = inTurn(
    json({}),
    json({}, 404),
    json({}, 500),
    (response, seen) => sleep(300).then(() => json({})(response, seen)),
    json({}),
  );
  for (const args of [{}, {}, {}, { n: '1' }, { n: 'x' }]) await world.caller.invoke(tool, args);
  await world.owner.apply({
    tools: [httpTool(tool, { ...definition, description: 'New.', release: 'now' })],
  });
  await world.caller.invoke(tool);
  await (
    await world.owner.principal('laggard', ['everything'])
  ).post(`/v1/tools/${tool}/invoke`, { version: 1 });

  const [second, first] = (await world.owner.get(`/api/tools/${tool}/stats`)).body.versions;
  expect(second).toMatchObject({ version: 2, calls: 1, successRate: 1, argumentAccuracy: 1, errors: [] });
  expect(first).toMatchObject({
    calls: 6,
    successRate: 0.6,
    argumentAccuracy: expect.closeTo(4 / 6),
    errors: [
      { code: 'upstream_error', calls: 2 },
      { code: 'invalid_arguments', calls: 1 },
    ],
    callers: [
      { principal: 'everything', calls: 5 },
      { principal: 'laggard', calls: 1 },
    ],
  });
  expect([first.p95Ms >= 290, first.p50Ms <= first.p95Ms]).toEqual([true, true]);
  expect((await world.owner.get(`/api/tools/${tool}/stats?to=2020-01-01T00:00:00Z`)).body.versions).toEqual(
    [],
  );
  expect((await run(['stats', tool])).stdout).toMatch(
    /\n1 +6 +60.0% +66.7% .* upstream_error +everything, laggard\n/,
  );
});

describe('a preview', () => {
  const properties = {
    amount: { type: 'number' },
    pin: { type: 'string', writeOnly: true, pattern: '^\\d+$' },
  };
  const refund = (more = {}, required: string[] = []) =>
    httpTool('refund', { parameters: objectOf({ ...properties, ...more }, required) });
  const upTo = (limit: number) => ({
    decision: 'allow',
    tools: ['refund'],
    when: { amount: { lte: limit } },
  });
  const clerk = (...rules: object[]) => ({ roles: [{ name: 'clerk', rules }] });
  const names = new Map<string, string>();
  let admin: Client, auditor: Client, since: string;

  beforeAll(async () => {
    await world.owner.apply({ tools: [refund(), httpTool('payroll')] });
    const caller = await world.owner.withRules('clerk', [upTo(100)]);
    [admin, auditor] = [
      await world.owner.principal('ada', ['admin']),
      await world.owner.principal('aud', ['auditor']),
    ];
    since = new Date().toISOString();
    const calls = {
      small: { amount: 10 },
      medium: { amount: '80' },
      large: { amount: 500 },
      secret: { amount: 10, pin: '1234' },
      extra: { amount: 1, note: 'a' },
      cut: '{"amount":',
    };
    for (const [name, args] of Object.entries(calls))
      names.set((await caller.invoke('refund', args)).body.id, name);
    names.set((await caller.invoke('payroll')).body.id, 'payroll');
  });

  async function preview(manifest: object, by = auditor, query = '') {
    const { body } = await by.post(`/api/preview?from=${since}${query}`, manifest);
    const lines = [...body.changed, ...body.undecidable].map(
      ({ invocationId, before, after, reason }) =>
        `${names.get(invocationId)}: ${reason ?? `${before} ${after}`}`,
    );
    return lines.sort();
  }

  test('reports what would be refused, allowed or held, grouped, and changes nothing', async () => {
    const state = async () => [
      (await world.owner.get('/api/manifest')).text,
      (await world.owner.all('/api/changes')).length,
      (await world.owner.all('/api/invocations')).length,
    ];
    const before = await state();
    const ask = { decision: 'ask', tools: ['refund'], when: { amount: { gt: 50 } } };
    expect(await preview(clerk(upTo(50)))).toEqual(['medium: allow deny']);
    expect(await preview(clerk(upTo(1000), ask, { decision: 'allow', tools: ['payroll'] }))).toEqual([
      'large: deny ask',
      'medium: allow ask',
      'payroll: deny allow',
    ]);
    expect(await preview({ tools: [httpTool('payroll')] }, auditor, '&prune=true')).toEqual([
      'cut: invalid deny',
      'extra: invalid deny',
      'medium: allow deny',
      'secret: allow deny',
      'small: allow deny',
    ]);
    expect(await preview((await auditor.get('/api/manifest')).body)).toEqual([]);
    expect((await auditor.post(`/api/preview?from=${since}`, clerk(upTo(5)))).body).toMatchObject({
      examined: 7,
      complete: true,
      groups: [{ principal: 'clerk', tool: 'refund', before: 'allow', after: 'deny', calls: 3 }],
    });
    expect((await auditor.post('/api/preview?limit=2', {})).body).toMatchObject({
      examined: 2,
      complete: false,
    });
    expect(
      (await auditor.post('/api/preview', clerk({ ...upTo(1), when: { amont: { lt: 1 } } }))).status,
    ).toBe(400);
    expect([await state(), world.upstream.requests]).toEqual([before, []]);
  });

  test('counts a held version as released, whether the manifest makes it or it is there already', async () => {
    const manifest = {
      tools: [refund({ note: { type: 'string' }, amount: { type: 'number', maximum: 50 } })],
    };
    const expected = ['extra: invalid allow', 'large: deny invalid', 'medium: allow invalid'];
    expect(await preview(manifest)).toEqual(expected);
    await world.owner.apply(manifest);
    expect([await preview(manifest), await preview({})]).toEqual([expected, []]);
  });

  test('a call is undecidable where its masked argument matters, and only there', async () => {
    expect(
      await preview(
        clerk(upTo(100), {
          decision: 'deny',
          tools: ['refund'],
          when: { pin: { exists: true, startsWith: '1' } },
        }),
      ),
    ).toEqual(['secret: masked']);
    expect(await preview({ tools: [refund({ pin: { ...properties.pin, minLength: 6 } })] })).toEqual([
      'secret: masked',
    ]);
    expect(await preview({ tools: [refund({ memo: {} })] })).toEqual([]);
  });

  test('without the auditor role, no answer depends on an argument value', async () => {
    const answers = await Promise.all([5, 50, 1000].map((limit) => preview(clerk(upTo(limit)), admin)));
    expect(answers).toEqual(
      Array(3).fill(['large', 'medium', 'secret', 'small'].map((name) => `${name}: needs_auditor`)),
    );
    expect(await preview(clerk(), admin)).toContain('small: allow deny');
    expect(await preview(clerk(upTo(100), { decision: 'allow', tools: ['payroll'] }), admin)).toEqual([
      'payroll: needs_auditor',
    ]);
  });

  test('follows pins and paths, and refuses the plans that an apply would', async () => {
    const from = `from=${new Date().toISOString()}`;
    const parameters = objectOf({ id: { type: 'string' } }, ['id']);
    const tool = await world.tool({ parameters });
    const free = (await world.caller.invoke(tool, { id: '' })).body.id;
    await world.caller.post(`/v1/tools/${tool}/invoke`, { arguments: { id: '' }, version: 1 });
    const proposal = (more: object) =>
      auditor.post(`/api/preview?${from}`, { tools: [httpTool(tool, { parameters, ...more })] });
    for (const more of [
      { parameters: objectOf({ id: {}, n: {} }, ['n']) },
      { http: { upstream: 'up', method: 'POST', path: '/{id}' } },
    ]) {
      expect((await proposal(more)).body.changed).toEqual([
        { invocationId: free, before: 'allow', after: 'invalid' },
      ]);
    }
    expect((await proposal({ description: 'New.', release: { principals: ['nobody'] } })).status).toBe(400);
  });

  test('reads well on the command line, and says where payloads were erased', async () => {
    const [small] = names.keys();
    await sql(world.database, 'DELETE FROM payloads WHERE invocation_id = $1', [small]);
    const { stdout } = await run(['preview', '-', '--from', since], JSON.stringify(clerk(upTo(50))));
    expect(stdout).toMatch(
      /^Cannot tell for 1 of 9 recorded calls. Of the rest, 1 would be decided differently.\n[^]*clerk +refund +allowed → denied +1 [^]*1 are undecidable: they have had their arguments erased.\n$/,
    );
  });
});
