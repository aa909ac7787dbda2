import { createDatabase, disarm, sql } from '../support/database.js';
import { ending, prepareKinds, type Prepared } from '../support/kinds.js';
import { runCalls } from '../support/model.js';
import { relayTo } from '../support/relay.js';
import { startToolgate } from '../support/toolgate.js';
import { until } from '../support/until.js';
import { gate, inTurn, json } from '../support/upstream.js';

// Where two features meet.

let database: string;
let world: Prepared;
beforeAll(async () => {
  database = await createDatabase();
  world = await prepareKinds(await startToolgate(database));
});

test('an inline workflow that was refused, though its record had committed, never runs in a worker', async () => {
  const relay = await relayTo(database);
  const flow = await world.target('workflow');
  const gateway = await startToolgate(relay.url, {}, ['--only', 'gateway']);
  const client = world.caller.on(gateway);
  expect(ending(await flow.send('warm', client))).toBe('succeeded');
  relay.silent.replies = true;
  const told = await flow.send('it', client);
  await gateway.command.stop('SIGKILL');
  relay.close();
  const recorded = await world.caller.ended(told.id!);
  expect([ending(told), ending(recorded), flow.sent('it')]).toEqual([
    'refused audit_unavailable',
    'refused audit_unavailable',
    0,
  ]);
});

describe('nothingRanOn', () => {
  const upstream = { nothingRanOn: [503] };

  test('lets an agent try a write again, and a repeat of the request does not make it twice', async () => {
    const write = await world.target('agent', { upstream });
    const other = await world.target('agent', { tool: { effect: 'idempotent' } });
    write.upstream.handler = inTurn(json({}, 503), json({}, 503), json({}, 503), json({}));
    const calls = [write, other, write].map(({ tool }): [string, object] => [tool, { token: 'it' }]);
    const sent = async () =>
      runCalls(world.caller, 'agent', calls, { 'idempotency-key': 'one' }).then(() => write.sent('it'));
    expect([await sent(), await sent()]).toEqual([4, 4]);
  });

  test('gives no call back to its rate limit, since the upstream got it', async () => {
    const tool = { effect: 'read', retries: 0, rateLimit: { calls: 2, perSeconds: 600 } };
    const limited = await world.target('plain', { tool, upstream });
    limited.upstream.handler = json({}, 503);
    for (let n = 0; n < 5; n++) await limited.send('it');
    expect(limited.sent('it')).toBe(2);
  });
});

describe('a repeated agent request', () => {
  const repeat = async (key: string, targets: Awaited<ReturnType<Prepared['target']>>[]) => {
    const calls = targets.map(({ tool }): [string, object] => [tool, { token: 'it' }]);
    await runCalls(world.caller, 'agent', calls, { 'idempotency-key': key });
    return targets.map(({ sent }) => sent('it'));
  };

  test('does not run a write that did nothing at first, where its second try ran', async () => {
    const write = await world.target('agent', { upstream: { nothingRanOn: [503] } });
    const calls = [write, await world.target('agent'), write];
    write.upstream.handler = inTurn(json({}, 503), json({}, 503), json({}, 503), json({}));
    expect([await repeat('late', calls), await repeat('late', calls)]).toEqual(Array(2).fill([4, 1, 4]));
  });

  test('does not send an idempotent call again, which would undo the write after it', async () => {
    const open = await world.target('agent', { tool: { effect: 'idempotent' } });
    const calls = [open, open, await world.target('agent')];
    expect([await repeat('undo', calls), await repeat('undo', calls)]).toEqual(Array(2).fill([2, 2, 1]));
  });
});

describe('cancelling a workflow that waits for optional steps', () => {
  async function workflow(name: string, optionalSteps: number) {
    const look = await world.target('approved', { tool: { effect: 'read' } });
    const pay = await world.target('plain');
    const args = { token: 'it' };
    const steps = Array.from({ length: optionalSteps }, (_, n) => ({
      id: `s${n}`,
      tool: look.tool,
      arguments: args,
      optional: true,
    }));
    await world.owner.apply({
      tools: [{ name, workflow: { steps: [...steps, { id: 'pay', tool: pay.tool, arguments: args }] } }],
    });
    const start = async () => (await world.caller.invoke(name)).body.id;
    return { pay, start, cancel: (id: string) => world.caller.post(`/v1/invocations/${id}/cancel`) };
  }

  test('never starts the write after them', async () => {
    const { pay, start, cancel } = await workflow('many', 12);
    const ends = new Set<string>();
    for (let n = 0; n < 25; n++) ends.add(ending((await cancel(await start())).body));
    expect([[...ends], pay.sent('it')]).toEqual([['cancelled'], 0]);
  });

  test('is finished later where Postgres fails it halfway', async () => {
    const { pay, start, cancel } = await workflow('halfway', 1);
    const id = await start();
    await sql(
      database,
      `CREATE FUNCTION away() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'away'; END $$;
       CREATE TRIGGER away BEFORE INSERT ON outcomes FOR EACH ROW WHEN (NEW.tool = 'halfway') EXECUTE FUNCTION away()`,
    );
    expect((await cancel(id)).status).toBe(500);
    await disarm(database, 'away');
    expect([ending(await world.caller.ended(id)), pay.sent('it')]).toEqual(['cancelled', 0]);
  });
});

describe('queued calls that cannot start hold up', () => {
  test("no other principal's", async () => {
    const queued = await world.target('queued', {
      tool: { maxConcurrent: 2 },
      upstream: { maxConcurrent: 8 },
    });
    const http = { upstream: queued.tool, method: 'POST', path: '/slow' };
    await world.owner.apply({ tools: [{ name: 'slow', timeoutMs: 60_000, http }] });
    const { handler, open } = gate();
    queued.upstream.handler = (response, seen) => (seen.url === '/slow' ? handler : json({}))(response, seen);
    const slow = Array.from({ length: 6 }, () => world.caller.invoke('slow'));
    await until(() => queued.upstream.requests.length === 6);
    for (let n = 0; n < 3; n++) await queued.send('blocked');
    expect([ending(await queued.call('it', world.other)), queued.sent('blocked')]).toEqual(['succeeded', 0]);
    open();
    await Promise.all(slow);
    await until(() => queued.sent('blocked') === 3);
  });

  test("no mended version's", async () => {
    const tool = { effect: 'read', retries: 0, maxConcurrent: 2, fallback: { maxAgeSeconds: 60 } };
    const queued = await world.target('queued', { tool });
    queued.upstream.handler = (response, seen) =>
      json({}, seen.url === '/mended' ? 200 : 500)(response, seen);
    for (let n = 0; n < 40; n++) await queued.send('broken');
    const http = { upstream: queued.tool, method: 'POST', path: '/mended' };
    await world.owner.apply({
      tools: [{ name: queued.tool, execution: 'queued', ...tool, http, release: 'now' }],
    });
    expect([ending(await queued.call('it')), queued.sent('broken') < 30]).toEqual(['succeeded', true]);
  });
});
