// Has a release write the data that upgrade.test.ts opens. docs/development.md says when and how to run it.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Command, scratchFolder } from '../support/process.js';
import { httpTool, launch, objectOf, ownerKey } from '../support/toolgate.js';
import { until } from '../support/until.js';
import { closedUrl } from '../support/upstream.js';
import { login, petsDocument, useServices } from './services.js';

const release = resolve(process.env.RELEASE!);
const program: [string, string] = [process.execPath, join(release, 'bin/toolgate.js')];
const { version } = JSON.parse(readFileSync(join(release, 'package.json'), 'utf8'));

const world = useServices();

const manifestFor = (url: string) => ({
  upstreams: [
    { name: 'up', url, headers: { Authorization: 'Bearer the-upstreams-token' } },
    { name: 'crm', url, oauth: { tokenUrl: `${url}/token`, clientId: 'gate', clientSecret: 'crm-secret' } },
    { name: 'wiki', kind: 'mcp', url: `${url}/mcp`, checkSeconds: 0 },
    { name: 'model', kind: 'model', url: `${url}/v1` },
  ],
  groups: [{ name: '订单', description: '查询订单与退款' }],
  tools: [
    httpTool('get_order', { description: '查询订单', group: '订单', effect: 'read' }),
    httpTool('refund', {
      parameters: objectOf({ amount: { type: 'number' }, pin: { type: 'string', writeOnly: true } }),
    }),
    httpTool('connect', { pinned: true }),
    httpTool('report', { execution: 'queued' }),
    httpTool('broken', { effect: 'read', retries: 1 }),
    httpTool('stuck', { timeoutMs: 5000 }),
    httpTool('limited', { rateLimit: { calls: 1, perSeconds: 3600 } }),
    { name: 'contact', http: { upstream: 'crm', method: 'GET', path: '/contact' } },
    {
      name: 'relay',
      parameters: objectOf({ db_password: { type: 'string' } }),
      workflow: { steps: [{ id: 'a', tool: 'connect', arguments: { x: { from: 'input.db_password' } } }] },
    },
    {
      name: 'refund_order',
      parameters: objectOf({ amount: { type: 'number' } }),
      workflow: {
        steps: [
          { id: 'order', tool: 'get_order', arguments: { total: { from: 'input.amount' } } },
          { id: 'refund', tool: 'refund', arguments: { amount: { from: 'steps.order.total' } } },
        ],
      },
    },
  ],
  agents: [{ name: 'helper', upstream: 'model', model: 'small' }],
  roles: [
    {
      name: 'desk',
      rules: [
        { decision: 'allow', tools: ['*'], agents: ['*'] },
        { decision: 'ask', tools: ['refund'], when: { amount: { gt: 100 } } },
        { decision: 'deny', tools: ['refund'], when: { amount: { gt: 10_000 } } },
      ],
    },
  ],
  ssoMappings: [{ name: 'clerks', match: { groups: 'support' }, roles: ['desk'] }],
});

test(`Toolgate ${version} writes every kind of row`, async () => {
  const [{ services }, folder] = [world, scratchFolder()];
  const env = {
    TOOLGATE_DATA_DIR: folder,
    TOOLGATE_OWNER_KEY: ownerKey,
    TOOLGATE_PORT: '0',
    TOOLGATE_ADMIN_PORT: '0',
    TOOLGATE_WEBHOOK_URL: await closedUrl(),
    TOOLGATE_WEBHOOK_SECRET: Buffer.alloc(32).toString('base64'),
  };
  const run = async (...args: string[]) =>
    expect(await new Command(args, env, '', program).exited).toMatchObject({ code: 0 });

  let server = await launch(env, [], program);
  await server.owner.apply(manifestFor(services.url));
  await server.owner.post('/api/upstreams/up/import', { document: petsDocument, prefix: 'pets_' });
  await server.owner.post('/api/upstreams/wiki/import');
  let bot = await server.owner.principal('bot', ['desk'], { attributes: { regions: ['华北'] } });
  const revoked = await server.owner.principal('gone', ['desk']);
  await server.owner.delete(`/api/keys/${revoked.keyId}`);

  const idOf = async (tool: string, args: unknown = {}, headers = {}) =>
    (await bot.on(server).invoke(tool, args, headers)).body.id as string;
  const found = await idOf('get_order', '{"order":"订单-1","n":12345678901234567890}');
  const keyed = await idOf('refund', { amount: '19.90', pin: '4711' }, { 'idempotency-key': 'once' });
  await idOf('get_order', { note: 'forget me' }, { 'x-end-user': 'erased' });
  await server.owner.post('/api/audit/erase', { endUser: 'erased' });
  for (const tool of ['broken', 'limited', 'limited', 'contact', 'wiki_work', 'missing']) await idOf(tool);
  await idOf('refund', '{"amount":');
  await idOf('refund', { amount: 20_000 });
  await idOf('refund_order', { amount: 5 });
  for (const decision of ['approve', 'reject']) {
    const id = await idOf('refund', { amount: 500 });
    await server.owner.post(`/api/invocations/${id}/${decision}`, { reason: '已核实' });
    await bot.ended(id);
  }
  const withSecrets = await idOf('connect', login);
  await idOf('relay', { db_password: login.db_password });
  const messages = [{ role: 'user', content: `连接 ${login.dsn}` }];
  await bot.post('/v1/chat/completions', { model: 'helper', messages });
  const workflow = await idOf('refund_order', { amount: 700 });
  const held = await idOf('refund', { amount: 600, pin: '0815' });
  await server.command.stop();

  await run('secret', 'rotate');
  server = await launch(env, ['--only', 'gateway,admin'], program);
  const { owner } = server;
  bot = bot.on(server);
  await owner.apply({
    tools: [httpTool('get_order', { description: '按编号查询订单', group: '订单', effect: 'read' })],
  });
  await owner.post('/api/tools/get_order/rollout', { version: 2, principals: ['bot'] });
  await idOf('get_order', { order: '订单-2' });
  const queued = await idOf('report', { month: '一月' });
  const cookie = String((await owner.post('/api/session')).headers['set-cookie']).split(';')[0];
  const period = `from=${new Date(Date.now() - 3_600_000).toISOString()}&to=${new Date().toISOString()}`;
  const answers = {
    manifest: (await owner.get('/api/manifest')).body,
    changes: await owner.all('/api/changes'),
    records: await owner.all('/api/invocations'),
    runs: await owner.all('/api/runs'),
    readings: await owner.all('/api/audit/readings'),
    callsOfRefund: (await owner.get(`/api/statistics?${period}&interval=hour&tool=refund`)).body.calls,
    lastSeal: (await owner.post('/api/audit/verify')).body.lastSeal,
  };

  // A crash leaves one call at its upstream, and the newest rows without a seal.
  void idOf('stuck').catch(() => undefined);
  await until(() => services.last.url === '/stuck');
  const stuck = services.last.headers['idempotency-key'];
  const unsealed = await idOf('get_order', { order: '订单-3' });
  await server.command.stop('SIGKILL');

  const out = join(import.meta.dirname, version);
  mkdirSync(out);
  await run('backup', join(out, 'backup'));
  const read = (name: string) => readFileSync(join(folder, name), 'utf8');
  const facts = {
    madeAt: new Date(),
    period,
    files: { 'secret-key': read('secret-key'), 'postgres-password': read('postgres-password') },
    keys: { bot: bot.key, revoked: revoked.key, cookie },
    ids: { found, keyed, withSecrets, workflow, held, queued, stuck, unsealed },
    ...answers,
  };
  writeFileSync(join(out, 'facts.json'), `${JSON.stringify(facts)}\n`);
  // It takes over the Postgres that the crash left, and stops it.
  await (await launch(env, [], program)).command.stop();
}, 240_000);
