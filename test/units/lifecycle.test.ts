import fc from 'fast-check';
import { deliveryOf, pauseBeforeRetry } from '../../libs/calls/src/execute/attempts.js';
import { judgeExchange } from '../../libs/calls/src/execute/judge-exchange.js';
import { begin, next } from '../../libs/calls/src/lifecycle.js';
import { newCall } from '../../libs/calls/src/open-call.js';
import { holds } from '../support/properties.js';

const nothingRanOn = [507];
const reply = (status: number) => ({ kind: 'reply', status, body: { kind: 'value', value: {} } });
const broken = (sent: boolean) => ({ kind: 'broken', sent, cause: 'it broke' });

/** What an attempt shows the gateway, and what really happened. Where the gateway cannot tell, it is the worst. */
const attempts = [
  { exchange: reply(200), reached: true, tookEffect: true },
  ...[404, 429, 501].map((status) => ({ exchange: reply(status), reached: true, tookEffect: false })),
  ...[302, 500, 504].map((status) => ({ exchange: reply(status), reached: true, tookEffect: true })),
  { exchange: reply(507), reached: false, tookEffect: false },
  { exchange: broken(true), reached: true, tookEffect: true },
  { exchange: broken(false), reached: false, tookEffect: false },
];

/** All that can happen under one claim: a refusal, or one or two attempts that the rules on retries allow. */
function claimsOf(effect: string) {
  const retried = attempts.filter(
    ({ exchange }) => pauseBeforeRetry(exchange as never, 1, { effect } as never, nothingRanOn) !== undefined,
  );
  const series = [
    ...attempts.map((one) => [one]),
    ...retried.flatMap((one) => attempts.map((two) => [one, two])),
  ];
  const refusal = { status: 'refused', error: { code: 'circuit_open', message: 'Nothing ran.' } };
  return [
    { execution: { outcome: refusal }, reached: false, effects: 0 },
    ...series.flatMap((made) => {
      const { exchange } = made.at(-1)!;
      const stops = exchange.kind === 'broken' ? [undefined, 'timeout', 'cancelled', 'dropped'] : [undefined];
      return stops.map((stopped) => ({
        execution: {
          outcome: judgeExchange('id', exchange as never, stopped as never, { timeoutMs: 1 } as never),
          deliveries: made.map((attempt) => deliveryOf(attempt.exchange as never, nothingRanOn)),
          stopped,
        },
        reached: made.some(({ reached }) => reached),
        effects: made.filter(({ tookEffect }) => tookEffect).length,
      }));
    }),
  ];
}

const rule = { role: 'clerk', index: 0, decision: 'ask' };
const by = { name: 'ann' };
const outside = [
  { kind: 'start', timeoutMs: 1000, room: 1, detail: {} },
  { kind: 'hold', rule },
  { kind: 'refuse', error: { code: 'denied', message: 'Nothing ran.' }, detail: {} },
  { kind: 'approved', by },
  { kind: 'rejected', by },
  { kind: 'cancel', detail: {} },
  { kind: 'expire' },
  { kind: 'restore' },
];

function accepted(
  effect: string,
  how: 'inline' | 'step' | 'queued' | 'held',
  suspensions: number | null = null,
) {
  const inline = how === 'inline' || how === 'step';
  const { changes } = begin({
    inline,
    rule: how === 'held' ? rule : undefined,
    queueTimeoutMs: 1000,
  } as never);
  const parentId = how === 'step' ? 'parent' : null;
  return { ...newCall, effect, inline, parentId, queueTimeoutMs: 1000, suspensions, ...changes } as any;
}

const moved = (call: any, { changes, forMs }: any) => ({
  ...call,
  ...changes,
  overdue: forMs === undefined ? call.overdue : forMs <= 0,
});

const kinds = ['inline', 'step', 'queued', 'held'] as const;

test.each(['write', 'idempotent', 'read'].flatMap((effect) => kinds.map((how) => [effect, how] as const)))(
  'in every order of events, a %s call that begins %s runs no more than it may, and its status is true',
  (effect, how) => {
    const claims = claimsOf(effect);
    // `reached` and `effects` are the truth of the claims that are over. `mustAsk`: a rule holds it, unapproved.
    const first = { call: accepted(effect, how), reached: false, effects: 0, mustAsk: how === 'held' };
    const [seen, todo] = [new Set<string>(), [first]];
    const faults = new Set<string>();
    const endings = new Set<string>();

    function apply(world: typeof first, event: any, claim = { reached: false, effects: 0 }) {
      const { call } = world;
      const transition = next(call, event);
      const check = (promise: string, kept: unknown) =>
        kept || faults.add(`${promise}: ${JSON.stringify([world, event])}`);
      if (event.kind === 'finish' && event.claim !== call.claimCount)
        check('a claim that was lost changes nothing', !transition?.changes);
      if (!transition?.changes) return;
      const after = moved(call, transition);
      const claimIsOver = call.status === 'running' && after.status !== 'running';
      // A claim that ends without a word may have done anything.
      const last = event.kind === 'finish' || !claimIsOver ? claim : { reached: true, effects: 1 };
      const [reached, effects] = [world.reached || last.reached, Math.min(2, world.effects + last.effects)];
      const mustAsk = after.status === 'awaiting_approval' || (world.mustAsk && event.kind !== 'approved');
      check('a write takes effect at most once', effect !== 'write' || effects <= 1);
      if (after.claimCount > call.claimCount) {
        check('a write that may have run never starts again', effect !== 'write' || effects === 0);
        check('a held call starts only once approved', !mustAsk);
        check('a call that was cancelled or is overdue never starts', !call.cancelling && !call.overdue);
      }
      if (!transition.ending) return todo.push({ call: after, reached, effects, mustAsk });

      const { outcome, freesKey, refunds } = transition.ending;
      const said = `${outcome.error?.message} ${outcome.notice}`;
      endings.add(outcome.status);
      check('refused means that nothing was sent', !reached || outcome.status !== 'refused');
      check('and so do its words', !reached || !/Nothing (ran|was sent)/.test(said));
      check('only a call that was never sent is given back', !reached || !refunds);
      check('what invites a retry frees its key', freesKey || !/safe to (try|call) again/.test(said));
      if (effect !== 'read' && effects > 0 && outcome.status !== 'succeeded')
        check('the caller is told that it may have run', /may have (taken effect|run)/.test(said));
      if (effect === 'write' && effects > 0) {
        check(
          'a write that took effect succeeded or is unknown',
          ['succeeded', 'unknown'].includes(outcome.status),
        );
        check('and is not invited again', !freesKey && !/safe to (try|call) again/.test(said));
      }
      for (const later of [
        ...outside,
        { kind: 'finish', claim: after.claimCount, execution: claims[1].execution },
      ])
        check('a final status is final', !next(after, later as never)?.changes);
    }

    for (let world = todo.pop(); world; world = todo.pop()) {
      const { call } = world;
      const key = JSON.stringify(world);
      // Claims that sent nothing can follow each other without end.
      if (seen.has(key) || call.unsentClaims > 1) continue;
      seen.add(key);
      todo.push({ ...world, call: { ...call, overdue: !call.overdue } });
      // The promoted standby may have missed a start, and all that the call then did.
      if (call.status !== 'running')
        todo.push({
          ...world,
          call: { ...call, predatesFailover: true },
          ...(effect !== 'read' && { reached: true, effects: 1 }),
        });
      for (const event of outside) apply(world, event);
      apply(world, { kind: 'finish', claim: call.claimCount - 1, execution: claims[1].execution });
      if (call.status === 'running')
        for (const claim of claims) apply(world, { kind: 'finish', claim: call.claimCount, ...claim }, claim);
    }
    expect([...faults].slice(0, 3)).toEqual([]);
    expect([...endings].sort()).toEqual(['cancelled', 'failed', 'refused', 'succeeded', 'unknown']);
  },
);

test.each(['write', 'idempotent'])(
  'in every order of events, a %s that polls is in doubt until its job has ended',
  (effect) => {
    const queued = accepted(effect, 'queued');
    const running = moved(queued, next(queued, outside[0] as never));
    expect(next(running, { kind: 'accepted', claim: 0, leftMs: 1 })).toBeUndefined();
    const todo = [moved(running, next(running, { kind: 'accepted', claim: 1, leftMs: 1 }))];
    const failed = (code: string) => ({ status: 'failed', error: { code, message: '' } });
    const reports = [
      { outcome: failed('upstream_error'), deliveries: ['answered'] },
      { outcome: failed('timeout'), deliveries: ['uncertain'], stopped: 'timeout' },
      { outcome: failed('interrupted'), deliveries: ['uncertain'], stopped: 'dropped' },
      { outcome: failed('interrupted'), stopped: 'dropped' },
      { outcome: { status: 'cancelled' }, deliveries: ['uncertain'], stopped: 'cancelled' },
    ];
    const seen = new Set<string>();
    for (let call = todo.pop(); call; call = todo.pop()) {
      if (call.claimCount > 7 || seen.size === seen.add(JSON.stringify(call)).size) continue;
      todo.push({ ...call, overdue: true }, { ...call, predatesFailover: true });
      const finishes = reports.map((execution) => ({ kind: 'finish', claim: call.claimCount, execution }));
      for (const event of [...outside, ...finishes]) {
        const transition = next(call, event as never);
        if (!transition?.changes) continue;
        if (!transition.ending) {
          todo.push(moved(call, transition));
          expect(todo.at(-1)).toMatchObject({
            polling: true,
            status: expect.stringMatching(/queued|running/),
          });
          continue;
        }
        const { outcome, freesKey, refunds } = transition.ending;
        const hasEnded = event === finishes[0];
        if (effect === 'write')
          expect([outcome.status, freesKey]).toEqual([
            hasEnded ? 'failed' : 'unknown',
            freesKey && undefined,
          ]);
        if (!hasEnded)
          expect(`${outcome.error?.message} ${outcome.notice}`).toMatch(/may have (taken effect|run)/);
        expect(refunds).toBeFalsy();
      }
    }
    expect([...seen].some((state) => JSON.parse(state).claimCount === 7)).toBe(true);
  },
);

test('a call that becomes a write after it may have run never starts again', () => {
  const lost = { ...accepted('idempotent', 'step'), overdue: true };
  const queued = moved(lost, next(lost, { kind: 'expire' }));
  expect(next(queued, outside[0] as never)?.changes?.status).toBe('running');
  expect(next(queued, { ...outside[0], effect: 'write' } as never)?.ending?.outcome.status).toBe('unknown');
});

test('however a workflow ends early, a step that took effect is named, and nothing invites a repeat', () => {
  const report = fc.record({
    id: fc.constantFrom('a', 'b'),
    invocationId: fc.constant('id'),
    status: fc.constantFrom('succeeded', 'failed', 'unknown', 'running'),
    tookEffect: fc.constantFrom(true, undefined),
  });
  const finishes = [
    { outcome: { status: 'queued' }, waiting: { steps: ['id'], forPerson: false, leftMs: 1000 } },
    { outcome: { status: 'failed', error: { code: 'interrupted', message: '' } }, stopped: 'dropped' },
    { outcome: { status: 'failed', error: { code: 'rate_limited', message: '' } } },
    { outcome: { status: 'cancelled' } },
  ].map((execution) => ({ kind: 'finish', execution }));
  const events = fc.array(fc.tuple(fc.constantFrom<any>(...outside, outside[0], ...finishes), fc.boolean()), {
    size: 'medium',
  });
  holds(
    fc.property(
      fc.constantFrom(...kinds),
      events,
      fc.array(report, { maxLength: 3 }),
      (how, order, reports) => {
        let call = accepted('write', how, 0);
        for (const [event, overdue] of order) {
          const transition = next({ ...call, overdue }, { ...event, claim: call.claimCount }, {
            reports,
          } as never);
          // Its process could still start a step that the report would miss.
          if (call.status === 'running' && event.kind === 'expire')
            expect(transition?.ending).toBeUndefined();
          call = moved(call, transition ?? {});
          if (!transition?.ending || !reports.some(({ tookEffect }) => tookEffect)) continue;
          const { outcome, freesKey } = transition.ending;
          expect([outcome.status === 'refused', freesKey ?? false]).toEqual([false, false]);
          expect(outcome.error?.message ?? outcome.notice).toMatch(
            /^(?!.*Nothing ran).*may have, taken effect/,
          );
        }
      },
    ),
    2000,
  );
});
