import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratchFolder } from '../support/process.js';
import { objectOf, useToolgate } from '../support/toolgate.js';
import { json } from '../support/upstream.js';

const world = useToolgate();
const parameters = objectOf({ path: { type: 'string' }, repo: { type: 'string' } });

test('a path that an allow confines stays in its folder on a file server', async () => {
  const root = scratchFolder();
  for (const [folder, text] of Object.entries({ docs: 'the manual', hr: 'the salaries' })) {
    mkdirSync(join(root, 'srv', folder), { recursive: true });
    writeFileSync(join(root, 'srv', folder, 'a.txt'), text);
  }
  world.upstream.handler = (response, seen) =>
    json({ text: readFileSync(join(root, JSON.parse(seen.body).path), 'utf8') })(response, seen);
  const tool = await world.tool({ parameters });
  const reader = await world.owner.withRules('reader', [
    { decision: 'allow', tools: [tool], when: { path: { startsWith: '/srv/docs/' } } },
  ]);
  const read = async (path: string) => {
    const { body } = await reader.invoke(tool, { path });
    return body.result?.text ?? body.error.code;
  };
  expect((await world.caller.invoke(tool, { path: '/srv/docs/../hr/a.txt' })).text).toContain('salaries');
  expect([await read('/srv/docs/../hr/a.txt'), await read('/srv/docs/a%2fb/../../hr/a.txt')]).toEqual([
    'denied',
    'denied',
  ]);
  expect(await read('/srv/docs/old/../a.txt')).toBe('the manual');
  expect(world.upstream.last.body).toBe('{"path":"/srv/docs/old/../a.txt"}');
});

test("a deny and an ask hold in any spelling, and a workflow's when only as written", async () => {
  const tool = await world.tool({ parameters });
  const dev = await world.owner.withRules('dev', [
    { decision: 'allow', tools: ['*'] },
    { decision: 'deny', tools: [tool], when: { repo: { eq: 'payroll' } } },
    { decision: 'ask', tools: [tool], when: { repo: { in: ['Billing'] } } },
  ]);
  const statuses: number[] = [];
  for (const repo of ['Payroll', 'ｐａｙｒｏｌｌ ', 'billing', 'Wiki'])
    statuses.push((await dev.invoke(tool, { repo })).status);
  expect(statuses).toEqual([403, 403, 202, 200]);
  const explained = await world.owner.post('/api/explain', {
    principal: 'dev',
    tool,
    arguments: { repo: 'PAYROLL' },
  });
  expect(explained.body.decision).toBe('deny');

  const steps = [{ eq: 'wiki' }, { ne: 'wiki' }].map((tests, index) => ({
    id: `s${index}`,
    tool,
    when: { 'input.repo': tests },
    arguments: { repo: 'docs' },
  }));
  await world.owner.apply({ tools: [{ name: 'flow', parameters, workflow: { steps } }] });
  expect((await dev.invoke('flow', { repo: 'Wiki' })).body.steps).toMatchObject([
    { status: 'skipped' },
    { status: 'succeeded' },
  ]);
});

test('an allow whose pattern leaves an end open gets a warning', async () => {
  const tool = await world.tool({ parameters });
  const patterns = ['^a|b$', '^a\\$', '^(a|b)$', '^a$|^[|]$'];
  const rules = patterns.map((matches) => ({
    decision: 'allow',
    tools: [tool],
    when: { repo: { matches } },
  }));
  const { warnings } = await world.owner.apply({ roles: [{ name: 'patterns', rules }] });
  expect(warnings.map(({ path }) => path)).toEqual(
    [0, 1].map((n) => `roles[0].rules[${n}].when.repo.matches`),
  );
});

test("an object in a form cannot spell out another field, past that field's limit", async () => {
  const tool = await world.tool({
    parameters: objectOf({
      body: objectOf({ amount: { type: 'number', maximum: 100 }, extra: { type: 'object' } }),
    }),
    http: {
      upstream: 'up',
      method: 'POST',
      path: '/',
      params: {},
      body: { type: 'application/x-www-form-urlencoded' },
    },
  });
  for (const extra of [{ amount: 9999 }, { Amount: 9999 }, { note: 'a' }])
    await world.caller.invoke(tool, { body: { extra } });
  expect(world.upstream.requests.map(({ body }) => body)).toEqual(['note=a']);
});
