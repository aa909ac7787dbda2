import fc from 'fast-check';
import { pauseBeforeRetry } from '../../libs/calls/src/execute/attempts.js';
import { Breaker } from '../../libs/calls/src/execute/breaker.js';
import { holds } from '../support/properties.js';

const replies = fc.record({
  kind: fc.constant('reply'),
  status: fc.oneof(fc.integer({ min: 200, max: 599 }), fc.constantFrom(429, 502, 503, 504)),
  retryAfterMs: fc.nat(5000),
});

test('a write that may have left is never tried again', () => {
  const exchanges = fc.oneof(
    replies,
    fc.record({ kind: fc.constant('broken'), sent: fc.constant(true), lasting: fc.boolean() }),
  );
  holds(
    fc.property(
      exchanges,
      fc.integer({ min: 1, max: 3 }),
      (exchange, made) => pauseBeforeRetry(exchange as never, made, { effect: 'write' }) === undefined,
    ),
  );
});

test('a read is tried again for four statuses, within its count, and no sooner than it was told', () => {
  holds(
    fc.property(replies, fc.integer({ min: 1, max: 10 }), fc.nat(10), (reply, made, retries) => {
      const pause = pauseBeforeRetry(reply as never, made, { effect: 'read', retries });
      expect(pause !== undefined).toBe([429, 502, 503, 504].includes(reply.status) && made <= retries);
      expect(pause ?? Infinity).toBeGreaterThanOrEqual(Math.max(100, reply.retryAfterMs));
    }),
  );
});

test('the breaker refuses exactly while ten failures stand in a row and the last is under 5 s old', () => {
  const health = fc.oneof(
    { weight: 12, arbitrary: fc.constant('failing') },
    fc.constantFrom('healthy', 'unseen'),
  );
  holds(
    fc.property(fc.array(fc.tuple(health, fc.nat(3000)), { minLength: 40, maxLength: 80 }), (calls) => {
      const breaker = new Breaker();
      let now = 0;
      let failedAt: number[] = [];
      for (const [result, gap] of calls) {
        const entered = breaker.enter((now += gap));
        expect(entered.ok).toBe(failedAt.length < 10 || now - failedAt.at(-1)! >= 5000);
        if (!entered.ok) continue;
        entered.value(result as never, now);
        if (result !== 'unseen') failedAt = result === 'failing' ? [...failedAt, now] : [];
      }
    }),
    100,
  );
});
