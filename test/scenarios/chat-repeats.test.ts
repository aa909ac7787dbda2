import { obedient, runCalls, useModel, type Asked } from '../support/model.js';
import { httpTool, useToolgate } from '../support/toolgate.js';
import { gate, inTurn, json, type Handler } from '../support/upstream.js';

const world = useToolgate();
const model = useModel(world);

beforeAll(() =>
  world.owner.apply({
    agents: [{ name: 'clerk', upstream: 'chat', model: 'the-model' }],
    tools: [
      httpTool('lock'),
      httpTool('ship'),
      httpTool('ship_later', { execution: 'queued' }),
      httpTool('set_address'),
      httpTool('track', { effect: 'read' }),
    ],
  }),
);
beforeEach(() => model.script(obedient));

const run = (asked: Asked[], headers = {}, client = model.user) => runCalls(client, 'clerk', asked, headers);
const sent = () => world.upstream.requests.map(({ url }) => url.slice(1));
const notSentAgain = expect.stringMatching(/not (sent|run) again/);

/** Other tools answer with the number of their request. */
function answer(handlers: Record<string, Handler> = {}) {
  world.upstream.handler = (response, seen) =>
    (handlers[seen.url.slice(1)] ?? json({ n: world.upstream.requests.length }))(response, seen);
}

const [lock, unlock] = [true, false].map((on): Asked => ['lock', { on }]);
const [ship, shipLater, setAddress, track] = ['ship', 'ship_later', 'set_address', 'track'].map(
  (tool): Asked => [tool, {}],
);
const noAddress = json({ message: 'No address' }, 409);

describe('a repeated write is sent', () => {
  test('after a different write has succeeded', async () => {
    answer();
    const { results } = await run([lock, unlock, lock]);
    expect(world.upstream.requests.map(({ body }) => JSON.parse(body).on)).toEqual([true, false, true]);
    expect(results).toEqual(['{"n":1}', '{"n":2}', '{"n":3}']);
  });

  test('after the upstream said no, and a different write has succeeded', async () => {
    answer({ ship: inTurn(noAddress, json({ shipped: true })) });
    const { results } = await run([ship, setAddress, ship]);
    expect([sent(), results[2]]).toEqual([['ship', 'set_address', 'ship'], '{"shipped":true}']);
  });

  test('only once for each different write in between', async () => {
    const { results } = await run([ship, setAddress, ship, ship]);
    expect([sent(), results[3]]).toEqual([['ship', 'set_address', 'ship'], notSentAgain]);
  });
});

describe('a repeated write is held back, and the model is told so,', () => {
  test.each<[string, Asked[], Record<string, Handler>]>([
    ['straight after it succeeded', [], {}],
    ['straight after the upstream said no', [], { ship: noAddress }],
    ['after a read', [track], {}],
    ['after a different write that failed', [setAddress], { set_address: json({}, 422) }],
    ['after a different write that is unknown', [setAddress], { set_address: json({}, 504) }],
    ['while the first is unknown, whatever has succeeded since', [setAddress], { ship: json({}, 504) }],
  ])('%s', async (_, between, handlers) => {
    answer(handlers);
    const { results } = await run([ship, ...between, ship]);
    expect([sent(), results.at(-1)]).toEqual([['ship', ...between.map(([tool]) => tool)], notSentAgain]);
  });

  test('while the first waits for approval, whatever has succeeded since', async () => {
    const junior = await world.owner.withRules('junior', [
      { decision: 'allow', tools: ['*'], agents: ['*'] },
      { decision: 'ask', tools: ['ship'] },
    ]);
    const { results } = await run([ship, setAddress, ship], {}, junior);
    const waiting = await world.owner.all('/api/invocations?status=awaiting_approval');
    expect([sent(), waiting.length, results[2]]).toEqual([['set_address'], 1, notSentAgain]);
    expect(JSON.parse(results[2])).toMatchObject({ status: 'awaiting_approval', id: waiting[0].id });
  });

  test('while the first is queued or running, whatever has succeeded since', async () => {
    const { handler, open } = gate();
    answer({ ship_later: handler });
    const { results, ids } = await run([shipLater, setAddress, shipLater], { prefer: 'wait=0' });
    open();
    await model.user.ended(ids[0]);
    const made = await world.owner.all('/api/invocations?tool=ship_later');
    expect([sent().sort(), made.length, results[2]]).toEqual([
      ['set_address', 'ship_later'],
      1,
      notSentAgain,
    ]);
  });
});

describe('with an Idempotency-Key, a repeated request', () => {
  test('replays each occurrence of a write in order', async () => {
    answer({ ship: inTurn(noAddress, json({ shipped: true })) });
    const request = () => run([lock, ship, unlock, ship, lock], { 'idempotency-key': 'in order' });
    const [first, second] = [await request(), await request()];
    expect([sent(), new Set(first.ids).size]).toEqual([['lock', 'ship', 'lock', 'ship', 'lock'], 5]);
    expect(second).toEqual(first);
  });

  test('sends only the occurrences that the first request did not reach', async () => {
    answer();
    const headers = { 'idempotency-key': 'further' };
    await run([lock, unlock], headers);
    const { results } = await run([lock, unlock, lock], headers);
    expect([sent().length, results]).toEqual([3, ['{"n":1}', '{"n":2}', '{"n":3}']]);
  });
});

test('under splitBy: call, a call that goes to a candidate that writes counts as a write', async () => {
  const version = (path: string, more: object) => ({
    tools: [{ name: 'split', http: { upstream: 'up', method: 'POST', path }, ...more }],
  });
  await world.owner.apply(version('/stable', { effect: 'read' }));
  await world.owner.apply(
    version('/candidate', { effect: 'write', release: { splitBy: 'call', steps: [50, 100] } }),
  );
  await Promise.all(Array.from({ length: 60 }, (_, n) => run(Array(3).fill(['split', { n }]))));

  const writes = world.upstream.requests.filter(({ url }) => url === '/candidate').map(({ body }) => body);
  expect(new Set(sent())).toEqual(new Set(['stable', 'candidate']));
  expect(writes.filter((write, index) => writes.indexOf(write) !== index)).toEqual([]);
});
