import { createDatabase } from '../support/database.js';
import {
  ending,
  forKinds,
  prepareKinds,
  waits,
  type Kind,
  type Prepared,
  type Settings,
  type Told,
} from '../support/kinds.js';
import { ownPostgres } from '../support/postgres.js';
import { relayTo } from '../support/relay.js';
import { daysAgo, startToolgate } from '../support/toolgate.js';
import { sleep, until } from '../support/until.js';
import { closedUrl, gate, hang, inTurn, json, type Handler } from '../support/upstream.js';

type Target = Awaited<ReturnType<Prepared['target']>>;

/** What came of the call `it`: for the upstream, for its caller, and in the record. */
async function observe({ sent, records }: Target, told: Told) {
  const recorded = await records();
  return {
    told: ending(told),
    warned: /may have,? taken effect/.test(told.error?.message ?? ''),
    recorded: recorded.map(ending),
    sameId: recorded[0]?.id === told.id,
    sent: sent('it'),
  };
}

/** What `observe` should find. A workflow ends as its step does, except that a refused step makes it fail. */
function expected(kind: Kind, ends: string | RegExp, sent: number) {
  const ofCall = typeof ends === 'string' ? ends : expect.stringMatching(ends);
  const told = kind === 'workflow' && typeof ends === 'string' ? ends.replace('refused', 'failed') : ofCall;
  return {
    told,
    warned: String(ends).includes('unknown'),
    recorded: kind === 'workflow' ? [told, ofCall] : [told],
    sameId: true,
    sent,
  };
}

const status = (code: number) => json({}, code, { location: '/elsewhere' });
const drop: Handler = (response) => response.destroy();
const nothingRanOn = { upstream: { nothingRanOn: [503] } };
const read = { tool: { effect: 'read' } };
const remove = { tool: { effect: 'idempotent' }, method: 'DELETE' };

// The upstream gives its answers in turn, and then repeats the last.
const scenarios: [
  name: string,
  answers: Handler[],
  ends: string | RegExp,
  sent: number,
  settings?: Settings,
][] = [
  ['a write gets 200', [status(200)], 'succeeded', 1],
  ['a write gets 409', [status(409)], 'failed upstream_error', 1],
  ['a write gets 501', [status(501)], 'failed upstream_error', 1],
  [
    'a write finds nobody listening',
    [],
    'failed upstream_unreachable',
    0,
    { upstream: { url: await closedUrl() } },
  ],
  ['a write is read, and its connection dropped', [drop], 'unknown interrupted', 1],
  ['a write gets no answer', [hang], 'unknown timeout', 1, { tool: { timeoutMs: 2000 } }],
  ['a write gets 302', [status(302)], 'unknown upstream_error', 1],
  ['a write gets 500', [status(500)], 'unknown upstream_error', 1],
  ['a write gets 503', [status(503)], 'unknown upstream_error', 1],
  ['a write gets 504', [status(504)], 'unknown interrupted', 1],
  ['a write gets 524', [status(524)], 'unknown upstream_error', 1],
  [
    'a write gets a status in nothingRanOn, then 200',
    [status(503), status(200)],
    'succeeded',
    2,
    nothingRanOn,
  ],
  ['a write always gets a status in nothingRanOn', [status(503)], 'failed upstream_error', 3, nothingRanOn],
  [
    'a write gets a status in nothingRanOn, then 500',
    [status(503), status(500)],
    'unknown upstream_error',
    2,
    nothingRanOn,
  ],
  ['a read gets 503, then 200', [status(503), status(200)], 'succeeded', 2, read],
  ['a read gets 504, then 404', [status(504), status(404)], 'failed upstream_error', 2, read],
  ['a DELETE gets 404', [status(404)], 'failed upstream_error', 1, remove],
  ['a DELETE gets 429, then 404', [status(429), status(404)], 'failed upstream_error', 2, remove],
  ['a DELETE gets 504, then 200', [status(504), status(200)], 'succeeded', 2, remove],
  ['a DELETE gets 504, then 404', [status(504), status(404)], /^unknown /, 2, remove],
  ['a DELETE is dropped, then gets 404', [drop, status(404)], /^unknown /, 2, remove],
];

describe('when the upstream fails', () => {
  let world: Prepared;
  beforeAll(async () => {
    world = await prepareKinds(await startToolgate(await createDatabase()));
  });

  test.each(
    scenarios.map(([name, answers, ends, sent, settings]) => ({ name, answers, ends, sent, settings })),
  )('$name: $ends', async ({ answers, ends, sent, settings }) => {
    const found = await forKinds(async (kind) => {
      const target = await world.target(kind, settings);
      target.upstream.handler = inTurn(...answers);
      return observe(target, await target.call('it'));
    });
    expect(found).toEqual(await forKinds((kind) => expected(kind, ends, sent)));
  });

  test('an open breaker refuses an inline call, and keeps any other in the queue until it closes', async () => {
    const found = await forKinds(async (kind) => {
      const target = await world.target(kind);
      const breaker = await target.openBreaker();
      const { id, ...first } = await target.start('it');
      const meanwhile = [
        (await world.caller.get(`/v1/invocations/${id}?wait=2`)).body.status,
        target.sent('it'),
      ];
      await breaker.close();
      return {
        meanwhile,
        ...(await observe(target, waits(kind) ? await world.caller.ended(id!) : { id, ...first })),
      };
    });
    expect(found).toEqual(
      await forKinds((kind) =>
        waits(kind)
          ? { meanwhile: ['queued', 0], ...expected(kind, 'succeeded', 1) }
          : {
              meanwhile: [kind === 'workflow' ? 'failed' : 'refused', 0],
              ...expected(kind, 'refused circuit_open', 0),
            },
      ),
    );
  });
});

describe('when the process is killed while a write is at the upstream', () => {
  test.concurrent.each([
    ['right', {}],
    ['two minutes behind', daysAgo(2 / 1440)],
  ])('and its clock was %s, the write is unknown and is not sent again', async (_, env) => {
    const database = await createDatabase();
    const world = await prepareKinds(await startToolgate(database, {}, ['--only', 'gateway,admin']));
    const targets = await forKinds((kind) => world.target(kind, { tool: { timeoutMs: 8000 } }));
    const victim = await startToolgate(database, env, ['--only', 'gateway,worker']);
    const answers = forKinds((kind) => {
      targets[kind].upstream.handler = hang;
      return targets[kind].start('it', world.caller.on(victim)).catch(() => undefined);
    });
    await forKinds((kind) => until(() => targets[kind].sent('it')));
    await victim.command.stop('SIGKILL');
    await answers;
    await startToolgate(database, {}, ['--only', 'worker']);

    const found = await forKinds(async (kind) => {
      const target = targets[kind];
      const [{ id }] = await target.records();
      // Those whose connection broke can only look the call up, unless they have a key to repeat it with.
      const { warned, ...rest } = await observe(
        target,
        await (kind === 'keyed' ? target.call('it') : world.caller.ended(id!)),
      );
      // Of a plain call only the status is kept, and no message.
      return { ...rest, warned: warned || kind === 'plain' };
    });
    expect(found).toEqual(await forKinds((kind) => expected(kind, 'unknown interrupted', 1)));
  });
});

describe('when Postgres', () => {
  const tokens = (count: number) => Array.from({ length: count }, (_, n) => `call ${n}`);

  /** A server behind a relay, with a target of each kind that has served a call. */
  async function startBehindRelay(database: string, tool: object) {
    const relay = await relayTo(database);
    const server = await startToolgate(relay.url);
    const world = await prepareKinds(server);
    const targets = await forKinds((kind) => world.target(kind, { tool }));
    await forKinds((kind) => targets[kind].call('before'));
    return { ...world, relay, targets, stop: () => server.command.stop('SIGKILL').then(() => relay.close()) };
  }

  // The limit is 5 s. The rest is for a busy machine.
  const refusalMsMax = 8000;

  test.concurrent.each([
    ['is stopped', {}],
    ['hangs', {}],
    // Counting a call may be a query of its own, before the call is recorded.
    ['hangs, and tools have rate limits', { rateLimit: { calls: 1000, perSeconds: 3600 } }],
    ['commits, but its answers are lost', {}],
  ])(
    '%s, every call is refused within 5 s, and a refused one is never sent',
    async (fault, tool) => {
      const own = fault === 'is stopped' ? await ownPostgres() : undefined;
      const database = own?.url ?? (await createDatabase());
      const { owner, relay, targets, stop } = await startBehindRelay(database, tool);
      async function setFault(on: boolean) {
        if (own) return on ? own.crash() : own.restart();
        if (fault.startsWith('hangs')) return relay.freeze(on);
        relay.silent.replies = on;
        // A connection that has lost some bytes is of no more use.
        return on || relay.switchTo(database);
      }
      try {
        await setFault(true);
        const startedAt = performance.now();
        const answers = await forKinds((kind) =>
          Promise.all(
            tokens(6).map(async (token) => {
              const told = await targets[kind].send(token);
              return { token, told, ms: Math.round(performance.now() - startedAt) };
            }),
          ),
        );
        await setFault(false);
        await until(async () => (await owner.get('/readyz')).status === 200);

        const found = await forKinds(async (kind) => {
          const { call, records, sent } = targets[kind];
          await until(async () => (await call('after').catch(() => undefined))?.status === 'succeeded');
          // Where the commit that accepts a waiting call goes unanswered, it may yet run, and its caller is told so.
          const unsure = answers[kind].filter(({ told }) => waits(kind) && told.status === 'unknown');
          const refused = answers[kind].filter((answer) => !unsure.includes(answer));
          for (const { told } of unsure) await owner.post(`/api/invocations/${told.id}/reject`);
          const recorded = new Map((await records()).map((record) => [record.id, record.status]));
          return {
            late: answers[kind].filter(({ ms }) => ms > refusalMsMax).map(({ ms }) => ms),
            notRefused: refused
              .map(({ told }) => ending(told))
              .filter((told) => told !== 'refused audit_unavailable'),
            sentThoughRefused: refused.filter(({ token }) => sent(token) > 0),
            recordedOtherwise: refused.filter(
              ({ told }) => (recorded.get(told.id) ?? 'refused') !== 'refused',
            ),
            unsureAndMisrecorded: unsure.filter(
              ({ token, told }) =>
                sent(token) > (['succeeded', 'unknown'].includes(recorded.get(told.id)!) ? 1 : 0),
            ),
          };
        });
        expect(found).toEqual(
          await forKinds(() => ({
            late: [],
            notRefused: [],
            sentThoughRefused: [],
            recordedOtherwise: [],
            unsureAndMisrecorded: [],
          })),
        );
      } finally {
        await stop();
        await own?.crash();
      }
    },
    120_000,
  );

  test.concurrent('commits large results too slowly, calls that succeeded are recorded as that', async () => {
    const timeoutMs = 6000;
    const { relay, targets, stop } = await startBehindRelay(await createDatabase(), {
      timeoutMs,
      result: { maxBytes: 2 ** 20 },
    });
    try {
      const { handler, open } = gate(json({ text: 'a large result '.repeat(20_000) }));
      const answers = forKinds((kind) => {
        targets[kind].upstream.handler = handler;
        return Promise.all(tokens(kind === 'plain' ? 24 : 3).map((token) => targets[kind].call(token)));
      });
      await forKinds((kind) =>
        until(() => targets[kind].upstream.requests.length > (kind === 'plain' ? 24 : 3)),
      );
      relay.speed.bytesPerSecond = 200_000;
      open();
      // The fault outlasts a lease, and a call's deadline with the 5 s that its outcome is given.
      await sleep(timeoutMs + 8000);
      relay.speed.bytesPerSecond = Infinity;

      const told = await answers;
      const found = await forKinds(async (kind) => ({
        told: new Set(told[kind].map(ending)),
        recorded: new Set((await targets[kind].records()).map(ending)),
        sentTwice: tokens(24).filter((token) => targets[kind].sent(token) > 1),
      }));
      const succeeded = new Set(['succeeded']);
      expect(found).toEqual(await forKinds(() => ({ told: succeeded, recorded: succeeded, sentTwice: [] })));
    } finally {
      await stop();
    }
  });
});
