import { createDatabase, disarm, sql } from '../support/database.js';
import { ending, forKinds, kinds, prepareKinds } from '../support/kinds.js';
import { daysAgo, startToolgate } from '../support/toolgate.js';
import { until } from '../support/until.js';

async function start(env = {}) {
  const database = await createDatabase();
  const server = await startToolgate(database, env);
  return { database, server, ...(await prepareKinds(server)) };
}

/** Has Postgres reject the rows of a table that meet a condition. */
const reject = (database: string, table: string, condition: string) =>
  sql(
    database,
    `CREATE FUNCTION reject() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'rejected'; END $$;
     CREATE TRIGGER reject BEFORE INSERT ON ${table} FOR EACH ROW WHEN (${condition}) EXECUTE FUNCTION reject()`,
  );

test('one outcome that cannot be written keeps no other approval from expiring', async () => {
  const { database, owner, target } = await start();
  const held = await target('approved');
  const ids: string[] = [];
  for (let n = 0; n < 6; n++) ids.push((await held.send(`${n}`)).id!);
  await reject(database, 'outcomes', `NEW.invocation_id = '${ids[0]}'`);
  await sql(database, 'UPDATE open_calls SET due_at = now()');
  const endings = async () => Promise.all(ids.map(async (id) => ending(await owner.record(id))));

  await until(async () => (await endings()).slice(1).every((end) => end === 'refused approval_expired'));
  expect([(await endings())[0], (await owner.post(`/api/invocations/${ids[0]}/approve`)).status]).toEqual([
    'awaiting_approval',
    500,
  ]);
  await disarm(database, 'reject');
  await until(async () => (await endings())[0] === 'refused approval_expired');
  expect(held.upstream.requests).toEqual([]);
});

test('a result that cannot be stored costs a call its stored result, and not its status', async () => {
  const { database, owner, target } = await start();
  await reject(database, 'payloads', `NEW.part = 'outcome'`);
  const ends = await forKinds(async (kind) => {
    const { call, records } = await target(kind);
    return new Set([await call('it'), ...(await records())].map(ending));
  });
  expect(ends).toEqual(await forKinds(() => new Set(['succeeded'])));
  expect((await owner.post('/api/audit/verify')).body.ok).toBe(true);
});

test('a gateway that serves every kind of call at once opens at most 12 connections', async () => {
  const { database, caller, target } = await start();
  const targets = await forKinds((kind) => target(kind));
  const gateway = await startToolgate(`${database}?application_name=counted`, {}, ['--only', 'gateway']);
  const client = caller.on(gateway);
  await Promise.all(
    kinds.flatMap((kind) =>
      Array.from({ length: 20 }, async (_, n) => {
        const { id } = await targets[kind].call(`${n}`, client);
        await Promise.all([client.ended(id!), client.post(`/v1/invocations/${id}/cancel`)]);
      }),
    ),
  );
  // Connections stay open for a minute, so these are all that it has used.
  const open = await sql(database, `SELECT FROM pg_stat_activity WHERE application_name = 'counted'`);
  expect([open.length > 5, open.length <= 12]).toEqual([true, true]);
  await gateway.command.stop();
});

test('a plain call that a replica of 0.1.0 starts during an upgrade, and never ends, becomes unknown', async () => {
  const { database, owner, target } = await start();
  const { id } = await (await target('plain')).call('it');
  const lost = id!.replace(/.{4}$/, (end) => (end === '0000' ? 'ffff' : '0000'));
  await sql(
    database,
    `INSERT INTO invocations SELECT (jsonb_populate_record(i, jsonb_build_object('id', $2::text, 'deadline_at', now()))).*
     FROM invocations i WHERE id = $1`,
    [id, lost],
  );
  expect((await owner.all('/api/invocations?status=running')).map((record) => record.id)).toEqual([lost]);
  await until(async () => ending(await owner.record(lost)) === 'unknown interrupted');
});

test('a key expires on time at a gateway whose clock is a day behind', async () => {
  const { server, owner } = await start(daysAgo(1));
  const expiresAt = new Date(Date.now() + 2000).toISOString();
  const { key } = (await owner.post('/api/principals/caller/keys', { expiresAt })).body;
  const status = async () => (await owner.get('/v1/tools', { authorization: `Bearer ${key}` })).status;
  expect(await status()).toBe(200);
  await until(async () => (await status()) === 401);
  await server.command.stop();
});
