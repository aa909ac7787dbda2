import { readSettings } from '../../libs/platform/src/settings.js';
import { createDatabase } from '../support/database.js';
import { startToolgate } from '../support/toolgate.js';
import { hang, json, Upstream } from '../support/upstream.js';

/** The request in which the span of one refused call reaches the collector. */
async function exported(env: object) {
  const collector = await Upstream.start();
  const { owner, command } = await startToolgate(
    await createDatabase(),
    { OTEL_EXPORTER_OTLP_ENDPOINT: collector.url, ...env },
    ['--only', 'gateway'],
  );
  await owner.invoke('made_up');
  await command.stop();
  await collector.close();
  return collector.last;
}

test('spans go as JSON by default, with the attributes of OTEL_RESOURCE_ATTRIBUTES', async () => {
  const { headers, body } = await exported({
    OTEL_RESOURCE_ATTRIBUTES: 'service.name=gate, team=%E5%B9%B3%E5%8F%B0%2C1',
  });
  const { attributes } = JSON.parse(body).resourceSpans[0].resource;
  expect(headers['content-type']).toBe('application/json');
  expect(Object.fromEntries(attributes.map(({ key, value }) => [key, value.stringValue]))).toEqual({
    'service.name': 'gate',
    'service.version': expect.any(String),
    team: '平台,1',
  });
});

test("the traces' own protocol and OTEL_SERVICE_NAME come before the general settings", async () => {
  const { url, headers, body } = await exported({
    OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc',
    OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: 'http/protobuf',
    OTEL_RESOURCE_ATTRIBUTES: 'service.name=other',
    OTEL_SERVICE_NAME: 'gate',
  });
  expect([url, headers['content-type']]).toEqual(['/v1/traces', 'application/x-protobuf']);
  // In protobuf: the key, and a value of 6 bytes that holds a string of 4.
  expect(body).toContain('service.name\x12\x06\n\x04gate');
});

test('spans that the collector refuses are logged as lost', async () => {
  const collector = await Upstream.start();
  collector.handler = json({}, 401);
  const { owner, command } = await startToolgate(await createDatabase(), {
    OTEL_EXPORTER_OTLP_ENDPOINT: collector.url,
  });
  await owner.invoke('made_up');
  await command.stop();
  await collector.close();
  expect(command.logs.filter(({ msg }) => /traces|failed/.test(msg))).toMatchObject([
    { msg: 'traces_lost', cause: 'Unauthorized' },
  ]);
});

test('a stop does not wait for a collector that never answers', async () => {
  const collector = await Upstream.start();
  collector.handler = hang;
  const { owner, command } = await startToolgate(await createDatabase(), {
    OTEL_EXPORTER_OTLP_ENDPOINT: collector.url,
  });
  await owner.invoke('made_up');
  await command.stop();
  await collector.close();
  expect([command.code, command.logs.find(({ msg }) => msg === 'traces_lost')?.cause]).toEqual([
    0,
    expect.stringContaining('before the stop'),
  ]);
});

test.each([
  ['OTEL_EXPORTER_OTLP_PROTOCOL', 'grpc'],
  ['OTEL_EXPORTER_OTLP_TRACES_PROTOCOL', 'http'],
  ['OTEL_RESOURCE_ATTRIBUTES', 'team'],
  ['OTEL_RESOURCE_ATTRIBUTES', 'a=b,query=c=d'],
  ['OTEL_RESOURCE_ATTRIBUTES', 'share=100%'],
])('%s=%s is refused by name, but only while tracing is on', (name, value) => {
  const env = { [name]: value, OTEL_EXPORTER_OTLP_ENDPOINT: 'http://127.0.0.1:4317' };
  expect(() => readSettings(env)).toThrow(new RegExp(`^${name} must`));
  expect(readSettings({ ...env, OTEL_SDK_DISABLED: 'true' }).traces.url).toBeUndefined();
  expect(readSettings({ ...env, OTEL_TRACES_EXPORTER: 'none' }).traces.url).toBeUndefined();
  expect(readSettings({ [name]: value }).traces.url).toBeUndefined();
});
