import { createDatabase } from '../support/database.js';
import { ending, prepareKinds, type Prepared } from '../support/kinds.js';
import { startToolgate } from '../support/toolgate.js';
import { until } from '../support/until.js';
import { gate, json, Upstream } from '../support/upstream.js';

let world: Prepared;
beforeAll(async () => {
  world = await prepareKinds(await startToolgate(await createDatabase()));
});

type Target = Awaited<ReturnType<Prepared['target']>>;

const times = <T>(count: number, work: (token: string) => Promise<T>) =>
  Promise.all(Array.from({ length: count }, (_, n) => work(`call ${n}`)));

/** Takes a slot with a call that the upstream holds. Gives the function that lets it end. */
async function occupy({ upstream, call, sent }: Target, client = world.other) {
  const { handler, open } = gate();
  upstream.handler = handler;
  const held = call('held', client);
  await until(() => sent('held'));
  return () => {
    open();
    return held;
  };
}

describe('an Idempotency-Key', () => {
  const withKey = (target: Target) => target.call('it', world.caller, true);

  /** After a refusal that invited it, a repeat runs. From then on the key stands for that run. */
  async function expectRepeatToRun(target: Target) {
    const [repeat, again] = [await withKey(target), await withKey(target)];
    expect([ending(repeat), again.id, target.sent('it')]).toEqual(['succeeded', repeat.id, 1]);
  }

  test.concurrent.each([
    ['keyed', 'refused circuit_open'],
    ['workflow', 'failed circuit_open'],
    ['agent', 'refused circuit_open'],
    ['queued', 'refused queue_timeout'],
    ['approved', 'refused queue_timeout'],
  ] as const)('is free again after an open breaker: %s, %s', async (kind, ends) => {
    const target = await world.target(kind, { tool: { queueTimeoutMs: 3000 } });
    const breaker = await target.openBreaker();
    const first = await withKey(target);
    await breaker.close();
    await expectRepeatToRun(target);
    expect(ending(first)).toBe(ends);
  });

  test.concurrent.each([
    ['keyed', 'refused overloaded'],
    ['workflow', 'failed overloaded'],
    ['agent', 'refused overloaded'],
    ['queued', 'refused queue_timeout'],
    ['approved', 'refused queue_timeout'],
  ] as const)('is free again after a full upstream: %s, %s', async (kind, ends) => {
    const target = await world.target(kind, {
      tool: { queueTimeoutMs: 3000 },
      upstream: { maxConcurrent: 1 },
    });
    const release = await occupy(target);
    expect(ending(await withKey(target))).toBe(ends);
    await release();
    await expectRepeatToRun(target);
  });

  test.concurrent.each(['keyed', 'workflow', 'agent', 'queued', 'approved'] as const)(
    'is free again after an upstream that could not be reached: %s',
    async (kind) => {
      const away = await Upstream.start();
      const target = await world.target(kind, { upstream: { url: away.url } });
      await away.close();
      expect(ending(await withKey(target))).toBe('failed upstream_unreachable');
      await world.owner.apply({ upstreams: [{ name: target.tool, url: target.upstream.url }] });
      await expectRepeatToRun(target);
    },
  );

  test.concurrent.each([
    ['keyed', 409],
    ['keyed', 503],
    ['queued', 503],
    ['workflow', 503],
    ['agent', 503],
  ] as const)('stays used after a write that was sent: %s, %i', async (kind, status) => {
    const target = await world.target(kind);
    target.upstream.handler = json({}, status);
    const first = await withKey(target);
    target.upstream.handler = json({});
    const repeat = await withKey(target);
    expect([first.error?.code, repeat.id, ending(repeat), target.sent('it')]).toEqual([
      'upstream_error',
      first.id,
      ending(first),
      1,
    ]);
  });

  test.concurrent('stays used after a rejection, so a repeat does not ask again', async () => {
    const { send } = await world.target('approved');
    const { id } = await send('it', world.caller, true);
    await world.owner.post(`/api/invocations/${id}/reject`);
    const repeat = await send('it', world.caller, true);
    expect([repeat.id, ending(repeat)]).toEqual([id, 'refused approval_rejected']);
  });
});

describe('a rate limit', () => {
  const rateLimit = { calls: 10, perSeconds: 3600 };

  /** How calls that are made one after another end. */
  async function endings(count: number, call: (token: string) => ReturnType<Target['call']>, name: string) {
    const all: string[] = [];
    while (all.length < count) all.push(ending(await call(`${name} ${all.length}`)));
    return all;
  }

  test.concurrent.each([
    ['plain', 'upstream'],
    ['plain', 'tool'],
    ['keyed', 'upstream'],
    ['keyed', 'tool'],
  ] as const)('gets back a %s call that a full %s refused', async (kind, full) => {
    const target = await world.target(kind, {
      tool: { rateLimit, ...(full === 'tool' && { maxConcurrent: 1 }) },
      upstream: full === 'upstream' ? { maxConcurrent: 1 } : {},
    });
    const release = await occupy(target, world.caller);
    expect(await endings(9, target.call, 'refused')).toEqual(Array(9).fill('refused overloaded'));
    await release();
    expect(await endings(10, target.call, 'later')).toEqual([
      ...Array(9).fill('succeeded'),
      'refused rate_limited',
    ]);
  });

  test.concurrent('of a principal gets back a call that an open breaker refused', async () => {
    const target = await world.target('plain');
    const limited = await world.owner.principal('limited', ['other'], { rateLimit });
    const call = (token: string) => target.call(token, limited);
    const breaker = await target.openBreaker();
    expect(await endings(9, call, 'refused')).toEqual(Array(9).fill('refused circuit_open'));
    await breaker.close();
    expect(await endings(11, call, 'later')).toEqual([
      ...Array(10).fill('succeeded'),
      'refused rate_limited',
    ]);
  });
});

test.concurrent.each([
  { kind: 'plain', slots: 2, heldMin: 1 },
  { kind: 'plain', slots: 8, heldMin: 5 },
  { kind: 'keyed', slots: 8, heldMin: 5 },
  { kind: 'workflow', slots: 8, heldMin: 5 },
] as const)(
  "one principal's slow $kind calls leave some of an upstream's $slots slots to another",
  async ({ kind, slots, heldMin }) => {
    const { upstream, call, sent } = await world.target(kind, { upstream: { maxConcurrent: slots } });
    const { handler, open } = gate();
    upstream.handler = handler;
    let refused = 0;
    const slow = times(slots + 2, async (token) => {
      if ((await call(token)).error?.code === 'overloaded') refused++;
    });
    await until(() => upstream.requests.length + refused === slots + 2);
    const held = upstream.requests.length;
    upstream.handler = json({});
    const another = await call('another', world.other);
    open();
    await slow;
    expect([ending(another), sent('another')]).toEqual(['succeeded', 1]);
    expect(held).toBeGreaterThanOrEqual(heldMin);
  },
);

describe('200 queued writes and an approved one, whose upstream answers 503 for a second', () => {
  test.concurrent.each([
    ['which may have had an effect', {}, 'unknown upstream_error'],
    ['and promises that nothing ran', { nothingRanOn: [503] }, 'failed upstream_error'],
  ])('%s: those that were not sent wait for the breaker', async (_, settings, unlucky) => {
    const { upstream, start, sent, records } = await world.target('approved', {
      tool: { execution: 'queued' },
      upstream: settings,
    });
    const done: string[] = [];
    let outageEndsAt: number | undefined;
    const { handler, open } = gate((response, seen) => {
      outageEndsAt ??= performance.now() + 1000;
      if (performance.now() < outageEndsAt) return json({}, 503)(response, seen);
      done.push(JSON.parse(seen.body).token);
      return json({})(response, seen);
    });
    upstream.handler = handler;
    const accepted = await times(200, async (token) => ({
      token,
      id: (await start(token, world.other)).id!,
    }));
    await start('approved');
    open();

    expect([(await records()).map(ending), sent('approved')]).toEqual([['succeeded'], 1]);
    const ended = await Promise.all(
      accepted.map(async ({ token, id }) => ({ token, ends: ending(await world.other.ended(id)) })),
    );
    expect(ended.filter(({ ends }) => ends !== 'succeeded' && ends !== unlucky)).toEqual([]);
    const succeeded = ended.filter(({ ends }) => ends === 'succeeded').map(({ token }) => token);
    expect(done.sort()).toEqual(['approved', ...succeeded].sort());
    const triesMax = 'nothingRanOn' in settings ? 3 : 1;
    expect(ended.filter(({ token }) => sent(token) < 1 || sent(token) > triesMax)).toEqual([]);
  });
});
