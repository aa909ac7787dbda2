import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { allSealed, createDatabase, sql } from '../support/database.js';
import { root } from '../support/process.js';
import { httpTool, startToolgate, useToolgate } from '../support/toolgate.js';
import { until } from '../support/until.js';
import { gate, inTurn, json, Upstream } from '../support/upstream.js';

const [traceId, spanId] = ['4bf92f3577b34da6a3ce929d0e0e4736', '00f067aa0ba902b7'];
const traceparent = `00-${traceId}-${spanId}-01`;

describe('metrics', () => {
  const world = useToolgate(() => ({ TOOLGATE_METRICS_PORT: '0' }));
  const scrape = async () => (await world.owner.get(`${world.server.metrics}/metrics`)).text;
  const valueOf = async (series: string) =>
    Number(
      (await scrape())
        .split('\n')
        .find((line) => line.startsWith(`toolgate_${series} `))
        ?.split(' ')[1],
    );

  test('each call is counted once, where it ends, and the queue, breakers and seals are shown', async () => {
    const [inline, queued, failing] = [
      await world.tool(),
      await world.tool({ execution: 'queued', maxConcurrent: 1 }),
      await world.tool(),
    ];
    for (const key of ['a', 'a', 'b']) await world.caller.invoke(inline, {}, { 'idempotency-key': key });
    await world.caller.invoke(inline);
    const { handler, open } = gate();
    world.upstream.handler = handler;
    const waiting = [await world.caller.invoke(queued), await world.caller.invoke(queued)];
    await until(
      async () => (await valueOf('queued_calls')) === 1 && (await valueOf('queue_wait_seconds')) > 0,
    );
    open();
    for (const { body } of waiting) await world.caller.ended(body.id);
    world.upstream.handler = json({}, 500);
    for (let n = 0; n < 11; n++) await world.caller.invoke(failing);
    await allSealed(world.database);

    const expected = {
      [`calls_total{tool="${inline}",status="succeeded",code=""}`]: 3,
      [`calls_total{tool="${queued}",status="succeeded",code=""}`]: 2,
      [`calls_total{tool="${failing}",status="unknown",code="upstream_error"}`]: 10,
      [`calls_total{tool="${failing}",status="refused",code="circuit_open"}`]: 1,
      [`call_duration_seconds_count{tool="${failing}"}`]: 10,
      [`breakers_open{tool="${failing}"}`]: 1,
      queued_calls: 0,
      seal_lag_seconds: 0,
      ready: 1,
    };
    for (const [series, value] of Object.entries(expected))
      expect([series, await valueOf(series)]).toEqual([series, value]);
    const stall = sql(world.database, `SELECT pg_advisory_lock(hashtext('toolgate seals')), pg_sleep(4)`);
    await world.caller.invoke(inline);
    await until(async () => (await valueOf('seal_lag_seconds')) > 2.5);
    await stall;
  });

  test('labels are bounded, and hold nothing that a caller chose', async () => {
    const names = Array.from({ length: 230 }, (_, n) => `many_${n}`);
    await world.owner.apply({ tools: names.map((name) => httpTool(name)) });
    for (const name of ['made_up', ...names])
      await world.caller.invoke(name, { text: 'a-payload' }, { 'x-end-user': 'a-person' });
    const text = await scrape();
    expect(new Set(text.match(/tool="[^"]*"/g)).size).toBe(201);
    expect(text).toContain('tool="(other)"');
    expect(text).not.toMatch(/made_up|a-payload|a-person|everything/);
  });

  test('they are on a port of their own, and the dashboard and the alerts name only metrics that exist', async () => {
    const { gateway, admin, metrics } = world.server;
    expect([
      (await world.owner.get(`${gateway}/metrics`)).status,
      (await world.owner.get(`${admin}/metrics`)).status,
    ]).toEqual([404, 404]);
    expect(new URL(metrics).hostname).toBe('127.0.0.1');
    const text = await scrape();
    const files = ['alerts.yml', 'dashboard.json']
      .map((file) => readFileSync(join(root, 'monitoring', file), 'utf8'))
      .join();
    const events = [...files.matchAll(/event=~?"([\w|]+)"/g)].flatMap(([, list]) =>
      list.split('|').map((name) => `event="${name}"`),
    );
    const named = [...new Set(files.match(/(toolgate|process)_\w+/g)), ...events];
    expect([named.length > 15, named.filter((name) => !text.includes(name))]).toEqual([true, []]);
  });

  test("without tracing, a caller's traceparent still reaches the upstream, and none is made up", async () => {
    for (const tool of [await world.tool(), await world.tool({ execution: 'queued' })])
      for (const headers of [
        { traceparent },
        { traceparent: `00-${traceId}-${'0'.repeat(16)}-01` },
        undefined,
      ])
        await world.caller.invoke(tool, {}, { prefer: 'wait=30', ...headers });
    expect(world.upstream.requests.map(({ headers }) => headers.traceparent)).toEqual([
      traceparent,
      undefined,
      undefined,
      traceparent,
      undefined,
      undefined,
    ]);
  });
});

test('a trace follows a call through a workflow, the queue and its retries, and holds no payload', async () => {
  const [collector, upstream] = [await Upstream.start(), await Upstream.start()];
  const { owner, command, metrics } = await startToolgate(await createDatabase(), {
    OTEL_EXPORTER_OTLP_ENDPOINT: collector.url,
  });
  await owner.apply({
    upstreams: [{ name: 'up', url: upstream.url }],
    tools: [
      httpTool('slow', { execution: 'queued', effect: 'read' }),
      httpTool('plain'),
      { name: 'flow', workflow: { steps: [{ id: 'a', tool: 'slow', arguments: { text: 'a-payload' } }] } },
    ],
  });
  const caller = await owner.withRules('all', [{ decision: 'allow', tools: ['*'] }]);
  upstream.handler = inTurn(json({}, 503), json({ text: 'a-payload' }));
  expect((await caller.invoke('flow', {}, { traceparent, prefer: 'wait=30' })).body.status).toBe('succeeded');
  const untraced = await owner.record((await caller.invoke('plain')).body.id);
  await caller.invoke('made_up', {}, { traceparent });
  await caller.invoke('plain', {}, { traceparent: `00-${'1'.repeat(32)}-${spanId}-00` });
  await command.stop();
  await Promise.all([collector.close(), upstream.close()]);

  const spans = collector.requests.flatMap(
    ({ body }) => JSON.parse(body).resourceSpans[0].scopeSpans[0].spans,
  );
  const pathTo = (id: string): string[] => {
    const span = spans.find((found) => found.spanId === id);
    return span ? [...pathTo(span.parentSpanId), span.name] : id ? [id] : [];
  };
  const sent = upstream.requests.map(({ headers }) => String(headers.traceparent).split('-'));
  const throughTheQueue = [
    traceId,
    spanId,
    'execute_tool flow',
    'execute_tool slow',
    'execute_tool slow',
    'attempt',
  ];
  expect(sent.slice(0, 3).map(([, trace, id]) => [trace, ...pathTo(id)])).toEqual([
    throughTheQueue,
    throughTheQueue,
    [untraced.traceId, 'execute_tool plain', 'attempt'],
  ]);
  expect(sent.slice(0, 2).map(([, , id]) => spans.find((span) => span.spanId === id).status.code)).toEqual([
    2, 0,
  ]);
  expect([sent[3][3], pathTo(sent[3][2]), metrics]).toEqual(['00', [sent[3][2]], undefined]);
  expect(JSON.stringify(spans)).not.toMatch(/a-payload|made_up/);
});
