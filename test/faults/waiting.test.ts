import { createDatabase } from '../support/database.js';
import { ending, prepareKinds } from '../support/kinds.js';
import { daysAgo, startToolgate } from '../support/toolgate.js';
import { until } from '../support/until.js';
import { gate, hang } from '../support/upstream.js';

const noWorker = ['--only', 'gateway,admin'];

test.concurrent(
  'an idempotent call whose worker was killed, and whose rerun meets an open breaker, is unknown',
  async () => {
    const database = await createDatabase();
    const world = await prepareKinds(await startToolgate(database, {}, noWorker));
    const target = await world.target('approved', {
      tool: { effect: 'idempotent', retries: 0, queueTimeoutMs: 4000 },
    });
    target.upstream.handler = hang;
    const victim = await startToolgate(database, {}, ['--only', 'worker']);
    const { id } = await target.start('it');
    await until(() => target.sent('it'));
    // Each process has its own breakers. Inline calls open this one's.
    const successor = await startToolgate(database, {}, ['--only', 'gateway,worker']);
    await victim.command.stop('SIGKILL');
    const breaker = await target.openBreaker(world.other.on(successor));

    const told = await world.caller.ended(id!);
    await breaker.close();
    expect([told.status, (await target.records()).map(ending), target.sent('it')]).toEqual([
      'unknown',
      [ending(told)],
      1,
    ]);
    expect(told.error.message).not.toMatch(/nothing ran|nothing was sent/i);
  },
);

test.concurrent(
  'timeoutMs: 10000 is the deadline of a workflow that waits, though the default is longer',
  async () => {
    const { owner, caller, target } = await prepareKinds(await startToolgate(await createDatabase()));
    const { tool, upstream } = await target('queued', { tool: { effect: 'read' } });
    const workflow = { steps: [{ id: 'only', tool, arguments: { token: 'it' } }] };
    await owner.apply({
      tools: [
        { name: 'by_default', workflow },
        { name: 'explicit', workflow, timeoutMs: 10_000 },
      ],
    });
    const { handler, open } = gate();
    upstream.handler = handler;
    const [byDefault, explicit] = [
      (await caller.invoke('by_default')).body,
      (await caller.invoke('explicit')).body,
    ];

    const { body: late } = await caller.get(`/v1/invocations/${explicit.id}?wait=25`);
    open();
    expect([explicit.status, ending(late), ending(await caller.ended(byDefault.id))]).toEqual([
      'queued',
      'failed timeout',
      'succeeded',
    ]);
  },
);

test.concurrent(
  'a clock that is set back an hour lengthens no rate limit, and delays no queued call',
  async () => {
    const server = await startToolgate(await createDatabase(), daysAgo(0));
    const { caller, target } = await prepareKinds(server);
    const limited = await target('plain', { tool: { rateLimit: { calls: 1, perSeconds: 5 } } });
    const queued = await target('queued');
    const invoke = () => caller.invoke(limited.tool, { token: 'it' });
    await until(async () => (await invoke()).status === 429);
    server.command.child.kill('SIGUSR2');
    await until(() => server.command.logs.some(({ msg }) => msg === 'clock_set_back'));

    await until(async () => {
      const { status, headers } = await invoke();
      expect(Number(headers['retry-after'] ?? 0)).toBeLessThanOrEqual(5);
      return status === 200;
    });
    expect([ending(await queued.call('it')), (await queued.records()).map(ending)]).toEqual([
      'succeeded',
      ['succeeded'],
    ]);
  },
);

test("thousands of waiting calls of one tool do not hold up another tool's call", async () => {
  const database = await createDatabase();
  const { caller, target } = await prepareKinds(await startToolgate(database, {}, noWorker));
  const [busy, quiet] = [await target('queued', { tool: { maxConcurrent: 1 } }), await target('queued')];
  busy.upstream.handler = hang;
  for (let batch = 0; batch < 50; batch++)
    await caller.toolCalls(Array(100).fill([busy.tool, { token: 'it' }]), { prefer: 'wait=0' });
  const worker = await startToolgate(database, {}, ['--only', 'worker']);
  await until(() => busy.sent('it'));

  const startedAt = performance.now();
  await quiet.start('it');
  await until(() => quiet.sent('it'));
  const waitedMs = performance.now() - startedAt;
  await worker.command.stop('SIGKILL');
  // A sweep looks for waiting calls every second. The rest is for a busy machine.
  expect(waitedMs).toBeLessThan(3000);
});
