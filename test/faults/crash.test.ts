import { httpTool, startToolgate, useToolgate } from '../support/toolgate.js';
import { sleep, until } from '../support/until.js';
import { hang, json } from '../support/upstream.js';

const world = useToolgate();

test('after SIGKILL under load, every request that the upstream saw has a record, and each record ends', async () => {
  await world.owner.apply({ tools: [httpTool('pay', { timeoutMs: 3000 })] });
  const answered = new Set<string>();
  let sent = 0;
  // Some calls are sure to be in flight at the kill.
  world.upstream.handler = (response, seen) =>
    (world.upstream.requests.length % 100 === 0 ? hang : json({}))(response, seen);

  for (let round = 1; round <= 3; round++) {
    const victim = await startToolgate(world.database, {}, ['--only', 'gateway']);
    const caller = world.caller.on(victim);
    const load = Array.from({ length: 32 }, async () => {
      for (let calls = 0; calls < 2000; calls++)
        answered.add((await caller.invoke('pay', { n: sent++ })).body.id);
    });
    const ended = Promise.allSettled(load);
    await until(() => world.upstream.requests.length > round * 400);
    await victim.command.stop('SIGKILL');
    await ended;
  }

  await until(async () => (await world.owner.all('/api/invocations?status=running')).length === 0);
  const records = await world.owner.all('/api/invocations?limit=1000');
  const recorded = new Set(records.map((record) => record.arguments.n));
  const seen = world.upstream.requests.map(({ body }) => JSON.parse(body).n);
  expect(seen.filter((n) => !recorded.has(n))).toEqual([]);
  expect(new Set(seen).size).toBe(seen.length);

  const interrupted = records.filter((record) => record.error?.code === 'interrupted');
  expect(interrupted.length).toBeGreaterThan(0);
  expect(interrupted.filter(({ id, status }) => status !== 'unknown' || answered.has(id))).toEqual([]);
});

test('SIGTERM lets a call in progress finish', async () => {
  const tool = await world.tool();
  const leaving = await startToolgate(world.database);
  world.upstream.handler = async (response, seen) => {
    leaving.command.child.kill('SIGTERM');
    await sleep(1000);
    json({ done: true })(response, seen);
  };
  const { body } = await world.caller.on(leaving).invoke(tool);
  expect([body.result, (await leaving.command.exited).code]).toEqual([{ done: true }, 0]);
  expect((await world.owner.record(body.id)).status).toBe('succeeded');
});

test('an outcome that arrives after the call became unknown is a further event', async () => {
  const tool = await world.tool({ timeoutMs: 1000 });
  const frozen = await startToolgate(world.database, {}, ['--only', 'gateway']);
  world.upstream.handler = () => frozen.command.child.kill('SIGSTOP');
  const call = world.caller.on(frozen).invoke(tool);
  const swept = until(async () => (await world.owner.all(`/api/invocations?tool=${tool}&status=unknown`))[0]);
  const { id } = await swept.finally(() => frozen.command.child.kill('SIGCONT'));
  await call;
  expect(await world.owner.record(id)).toMatchObject({
    error: { code: 'interrupted' },
    events: [{ kind: 'late_outcome', detail: { errorCode: 'timeout' } }],
  });
});
