import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createDatabase, sql } from '../support/database.js';
import { stopAll, toolgate } from '../support/process.js';
import { Client, serverEnv, startToolgate, type Server } from '../support/toolgate.js';

afterEach(stopAll);

const needsDemo = expect.stringMatching(/^401 .*only with --demo/);
const said = ({ status, body }) => `${status} ${body.error?.message ?? ''}`;
const cookieIn = ({ headers }) => ({ cookie: String(headers['set-cookie']).split(';')[0] });
const linkOf = (server: any) => ({ token: server.signInLink.split('#link=')[1] });

test('whatever came from the demo works only on a replica that has the flag', async () => {
  const database = await createDatabase();
  const plain = await startToolgate(database);
  const demo = await startToolgate(database, {}, ['--demo']);
  const auditor = new Client(demo, demo.demoKeys['demo-auditor']);
  await plain.owner.apply({ principals: [{ name: 'demo-auditor', roles: ['auditor', 'admin'] }] });
  const keyFrom = async (issuer: Client, principal: string) =>
    (await issuer.post(`/api/principals/${principal}/keys`, { label: 'demo' })).body.key;
  const ordinary = await keyFrom(demo.owner, 'demo-auditor');
  const derived = await keyFrom(auditor, 'demo-support');
  const visitor = new Client(demo);
  expect(said(await visitor.on(plain).post('/auth/link', linkOf(demo)))).toEqual(needsDemo);
  const cookies = [await auditor.post('/api/session'), await visitor.post('/auth/link', linkOf(demo))].map(
    cookieIn,
  );
  // A change made through a replica brings it up to date.
  await plain.owner.apply({ roles: [{ name: 'later' }] });

  const answers = async (server: Server) =>
    (
      await Promise.all([
        ...[...Object.values(demo.demoKeys), derived].map((key) => new Client(server, key).get('/v1/tools')),
        auditor.on(server).get('/api/invocations'),
        ...cookies.map((cookie) => visitor.on(server).get('/api/invocations', cookie)),
      ])
    ).map(said);
  expect([await answers(demo), await answers(plain)]).toEqual([
    Array(8).fill('200 '),
    Array(8).fill(needsDemo),
  ]);
  const unmarked = { cookie: cookies[1].cookie.replace('demo.', '') };
  expect((await visitor.on(plain).get('/api/invocations', unmarked)).status).toBe(401);
  for (const cookie of cookies)
    expect((await visitor.on(plain).get('/auth/state', cookie)).body.session).toBeNull();
  expect((await new Client(plain, ordinary).get('/api/invocations')).status).toBe(200);
});

test.each([
  [['--demo'], 401],
  [[], 200],
])(
  "after an upgrade from a start with %j, an unmarked session of the owner's gets %d",
  async (flags, status) => {
    const database = await createDatabase();
    const before = await startToolgate(database, {}, flags);
    const cookie = cookieIn(await before.owner.post('/api/session'));
    await before.command.stop();
    await sql(database, readFileSync('prisma/migrations/0007_demo_sessions.sql', 'utf8'));
    const after = await startToolgate(database);
    expect((await new Client(after).get('/api/invocations', cookie)).status).toBe(status);
  },
);

test("the demo's keys and waiting calls stop without the flag and work with it, after a rotation too", async () => {
  const database = await createDatabase();
  const first = await startToolgate(database, {}, ['--demo']);
  const supervisor = new Client(first, first.demoKeys['demo-supervisor']);
  const refund = async () =>
    (await supervisor.invoke('refund_order', { order_id: '202405180002', amount: 1200 })).body.id;
  const [lost, kept] = [await refund(), await refund()];
  await first.command.stop();
  const rotated = { TOOLGATE_SECRET_KEY: randomBytes(32).toString('base64') };
  const rotation = { ...serverEnv(database), TOOLGATE_NEW_SECRET_KEY: rotated.TOOLGATE_SECRET_KEY };
  expect((await toolgate(['secret', 'rotate'], rotation)).code).toBe(0);

  const plain = await startToolgate(database, rotated);
  const approver = new Client(plain, first.demoKeys['demo-approver']);
  expect(said(await approver.post(`/api/invocations/${lost}/approve`))).toEqual(needsDemo);
  await plain.owner.post(`/api/invocations/${lost}/approve`);
  const { key } = (await plain.owner.post('/api/principals/demo-supervisor/keys')).body;
  expect(await new Client(plain, key).ended(lost)).toMatchObject({
    status: 'refused',
    error: { message: expect.stringMatching(/^Nothing ran.*only with --demo/) },
  });
  await plain.command.stop();

  const again = await startToolgate(database, rotated, ['--demo']);
  await approver.on(again).post(`/api/invocations/${kept}/approve`);
  expect((await supervisor.on(again).ended(kept)).status).toBe('succeeded');
});
