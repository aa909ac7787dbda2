import { createDatabase } from '../support/database.js';
import { ownPostgres } from '../support/postgres.js';
import { relayTo } from '../support/relay.js';
import { httpTool, startToolgate } from '../support/toolgate.js';
import { sleep, until } from '../support/until.js';
import { gate, json, Upstream } from '../support/upstream.js';

let upstream: Upstream;
beforeEach(async () => {
  upstream = await Upstream.start();
});
afterEach(() => upstream.close());

async function startOn(databaseUrl: string) {
  const server = await startToolgate(databaseUrl);
  await server.owner.apply({
    upstreams: [{ name: 'up', url: upstream.url }],
    tools: [httpTool('pay'), httpTool('pay_later', { execution: 'queued' })],
  });
  return {
    ...server,
    caller: await server.owner.withRules('payer', [{ decision: 'allow', tools: ['pay*'] }]),
  };
}

const refusal = [503, 'refused', 'audit_unavailable'];
const summary = ({ status, body }) => [status, body.status, body.error?.code];

test('with Postgres stopped, nothing is sent, and service resumes by itself', async () => {
  const postgres = await ownPostgres();
  try {
    const { caller, owner, command } = await startOn(postgres.url);
    await postgres.crash();
    const answers = await Promise.all(Array.from({ length: 20 }, () => caller.invoke('pay')));
    expect(answers.map(summary)).toEqual(Array(20).fill(refusal));
    expect(JSON.parse((await caller.toolCalls([['pay', {}]]))[0].content).error.code).toBe(
      'audit_unavailable',
    );
    expect(summary(await owner.get('/api/invocations'))).toEqual([503, undefined, 'unavailable']);
    expect(summary(await owner.post('/api/apply', { roles: [] }))).toEqual([503, undefined, 'unavailable']);
    expect(
      [await caller.invoke('pay_later'), await caller.invoke('pay', {}, { 'idempotency-key': 'k' })].map(
        summary,
      ),
    ).toEqual([refusal, refusal]);
    expect(upstream.requests).toEqual([]);

    await postgres.restart();
    await until(async () => (await caller.invoke('pay')).status === 200);
    expect((await caller.invoke('pay_later', {}, { prefer: 'wait=30' })).status).toBe(200);
    expect((await owner.get('/api/status')).body.counters.audit_unavailable).toBeGreaterThanOrEqual(21);
    expect(command.logs.some(({ msg }) => msg === 'audit_unavailable')).toBe(true);
    await command.stop();
  } finally {
    await postgres.crash();
  }
});

test('a queued write that ends while Postgres is away for longer than a lease keeps its outcome', async () => {
  const postgres = await ownPostgres();
  try {
    const { caller, command } = await startOn(postgres.url);
    const { handler, open } = gate();
    upstream.handler = handler;
    const { id } = (await caller.invoke('pay_later', { n: 1 })).body;
    await until(() => upstream.requests.length === 1);
    const waited = caller.ended(id);
    await caller.get(`/v1/invocations/${id}?wait=0.5`);
    await postgres.crash();
    open();
    await sleep(11_000);
    await postgres.restart();
    expect([await waited, upstream.requests.length]).toMatchObject([
      { status: 'succeeded', result: { n: 1 } },
      1,
    ]);
    await command.stop();
  } finally {
    await postgres.crash();
  }
});

describe('a replica whose network to Postgres falls silent', () => {
  let database: string;
  let relay: Awaited<ReturnType<typeof relayTo>>;
  beforeEach(async () => {
    database = await createDatabase();
    relay = await relayTo(database);
  });
  afterEach(() => relay.close());
  const silence = (silent: boolean) => Object.assign(relay.silent, { requests: silent, replies: silent });

  test('refuses calls, stops honouring keys, and catches up when it is back', async () => {
    const [cutOff, other] = [await startOn(relay.url), await startToolgate(database)];
    silence(true);
    await other.owner.delete(`/api/keys/${cutOff.caller.keyId}`);
    expect(summary(await cutOff.caller.invoke('pay'))).toEqual(refusal);
    await until(async () => (await cutOff.caller.get('/v1/tools')).status === 503);
    expect([(await cutOff.owner.get('/readyz')).status, (await cutOff.owner.get('/healthz')).status]).toEqual(
      [503, 200],
    );

    silence(false);
    await until(async () => (await cutOff.owner.get('/readyz')).status === 200);
    expect((await cutOff.caller.invoke('pay')).status).toBe(401);
    expect(upstream.requests).toEqual([]);
  });

  test('still gives the caller a result whose outcome it cannot write, and writes it later', async () => {
    const { caller, owner } = await startOn(relay.url);
    upstream.handler = (response, seen) => {
      silence(true);
      json({ paid: true })(response, seen);
    };
    const { body } = await caller.invoke('pay');
    expect(body).toMatchObject({ status: 'succeeded', result: { paid: true } });
    silence(false);
    await until(async () => (await owner.get(`/api/invocations/${body.id}`)).body.finishedAt);
    expect(await owner.record(body.id)).toMatchObject({ status: 'succeeded', result: { paid: true } });
  });

  test('answers unknown, never a refusal, where a queued call may have been accepted', async () => {
    const { caller } = await startOn(relay.url);
    relay.cutAfter('"queue_timeout_ms"');
    const answer = await caller.invoke('pay_later');
    expect(summary(answer)).toEqual([502, 'unknown', 'interrupted']);
    expect([(await caller.ended(answer.body.id)).status, upstream.requests.length]).toEqual(['succeeded', 1]);

    relay.cutAfter('"queue_timeout_ms"');
    const headers = { 'idempotency-key': 'k' };
    const inline = await caller.invoke('pay', {}, headers);
    expect([summary(inline), (await caller.ended(inline.body.id)).status]).toEqual([refusal, 'refused']);
    expect([(await caller.invoke('pay', {}, headers)).status, upstream.requests.length]).toEqual([200, 2]);
  });

  test('marks as refused a call whose record committed unbeknown to it', async () => {
    const [{ caller }, other] = [await startOn(relay.url), await startToolgate(database)];
    await caller.invoke('pay');
    relay.silent.replies = true;
    const answer = await caller.invoke('pay');
    expect([summary(answer), (await other.owner.record(answer.body.id)).status]).toEqual([
      refusal,
      'running',
    ]);
    relay.silent.replies = false;
    await until(async () => (await other.owner.record(answer.body.id)).finishedAt);
    expect([(await other.owner.record(answer.body.id)).status, upstream.requests.length]).toEqual([
      'refused',
      1,
    ]);
  });
});
