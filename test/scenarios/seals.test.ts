import {
  createHash,
  createPublicKey,
  generateKeyPairSync,
  sign,
  verify as verifySignature,
} from 'node:crypto';
import pg from 'pg';
import { allSealed, createDatabase, sql, tamper } from '../support/database.js';
import { toolgate } from '../support/process.js';
import { daysAgo, httpTool, ownerKey, startToolgate, type Server } from '../support/toolgate.js';
import { until } from '../support/until.js';
import { Upstream } from '../support/upstream.js';

let upstream: Upstream;
beforeAll(async () => (upstream = await Upstream.start()));
afterAll(() => upstream.close());

async function setUp(env = {}) {
  const database = await createDatabase();
  const server = await startToolgate(database, env);
  await server.owner.apply({
    upstreams: [{ name: 'up', kind: 'http', url: upstream.url }],
    tools: [httpTool('pay'), httpTool('held'), httpTool('slow', { execution: 'queued' })],
  });
  const caller = await server.owner.withRules('bot', [
    { decision: 'allow', tools: ['*'] },
    { decision: 'ask', tools: ['held'] },
  ]);
  return { database, server, caller };
}

const verify = async ({ owner }: Server, body = {}) => (await owner.post('/api/audit/verify', body)).body;
const named = ({ problems }) =>
  problems.map(({ reason, table, id, seal }) => `${reason} ${table} ${id ?? seal}`).sort();

test('a log that two gateways write under load verifies, also meanwhile', async () => {
  const { database, server, caller } = await setUp();
  const second = await startToolgate(database, {}, ['--only', 'gateway,worker']);
  let calls = 0;
  const end = Date.now() + 5000;
  const load = Array.from({ length: 16 }, async (_, n) => {
    const client = n % 2 ? caller : caller.on(second);
    for (; Date.now() < end; calls++)
      await client.invoke(['pay', 'pay', 'pay', 'nope', 'slow'][calls % 5], { n, 名: '张三\u0000' });
  });
  while (Date.now() < end) expect((await verify(server)).problems).toEqual([]);
  await Promise.all(load);
  await until(
    async () => (await sql(database, 'SELECT FROM open_calls WHERE sealed_outcome IS NULL')).length === 0,
  );
  await allSealed(database);
  expect(await verify(server)).toMatchObject({ ok: true, sealed: calls, unsealed: 0, problems: [] });
  expect((await server.owner.get('/api/statistics')).body.calls).toBe(calls);
  await Promise.all([server.command.stop(), second.command.stop()]);
});

test('a commit that lands after later ones were sealed is sealed too', async () => {
  const { database, server, caller } = await setUp();
  const second = await startToolgate(database, {}, ['--only', 'gateway']);
  const blocker = new pg.Client(database);
  await blocker.connect();
  await blocker.query(`SELECT pg_advisory_lock(7)`);
  await sql(
    database,
    `CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock(7); RETURN NULL; END';
     CREATE CONSTRAINT TRIGGER stall AFTER INSERT ON open_calls INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION stall()`,
  );
  const early = caller.invoke('held');
  await until(
    async () => (await sql(database, 'SELECT FROM pg_locks WHERE NOT granted AND objid = 7')).length > 0,
  );
  const later = (await caller.on(second).invoke('pay')).body.id;
  await allSealed(database);
  await blocker.end();
  const { id } = (await early).body;
  await allSealed(database);
  const sealOf = async (call: string) =>
    (
      await sql(database, `SELECT number FROM seal_lists WHERE source = 'invocations' AND $1 = ANY(ids)`, [
        call,
      ])
    )[0].number;
  expect([id < later, (await sealOf(id)) > (await sealOf(later))]).toEqual([true, true]);
  expect(await verify(server)).toMatchObject({ ok: true, sealed: 2 });
  await server.command.stop();
});

test('verifying one record steps over the seals that cannot list it, and misses none that does', async () => {
  const { database, server, caller } = await setUp();
  const { id } = (await caller.invoke('held')).body;
  const sealUpTo = async (number: number) => {
    while ((await server.owner.get('/api/audit/seals?limit=1')).body.items[0]?.number < number) {
      await caller.invoke('nope');
      await server.owner.get('/api/statistics');
    }
  };
  await allSealed(database);
  await sealUpTo(1030);
  await tamper(database, `UPDATE seals SET body = body || ' ' WHERE number = 1027`);
  expect([named(await verify(server, { id })), named(await verify(server))]).toEqual([
    [],
    expect.arrayContaining(['seal_changed seals 1027']),
  ]);
  await server.owner.post(`/api/invocations/${id}/reject`);
  await allSealed(database);
  await sealUpTo(1040);
  await tamper(database, `DELETE FROM invocation_events WHERE kind = 'rejected'`);
  expect(named(await verify(server, { id }))).toContain(`removed invocation_events ${id}`);
  await server.command.stop();
});

test('the queue for seals can neither excuse a forged row, nor stop the sealing unnoticed', async () => {
  const { database, server, caller } = await setUp();
  const { id } = (await caller.invoke('pay')).body;
  await sql(
    database,
    `INSERT INTO unsealed (source, ids, event_ids) VALUES ('invocation_events', '{{${id},NULL}}', '{{${id}}}')`,
  );
  await allSealed(database);

  const blocker = new pg.Client(database);
  await blocker.connect();
  await blocker.query(`SELECT pg_advisory_lock(hashtext('toolgate seals'))`);
  const forged = id.slice(0, -4) + 'dead';
  await tamper(
    database,
    `INSERT INTO invocations SELECT (jsonb_populate_record(i, '{"id": "${forged}"}')).* FROM invocations i;
     INSERT INTO unsealed VALUES (-1, 'invocations', '{${forged}}')`,
  );
  const past = await startToolgate(database, daysAgo(0.01), ['--only', 'gateway']);
  const waiting = (await caller.on(past).invoke('pay')).body.id;
  expect(named(await verify(server))).toEqual(
    expect.arrayContaining([`inserted invocations ${forged}`, `overdue invocations ${waiting}`]),
  );
  await blocker.end();
  await Promise.all([server.command.stop(), past.command.stop()]);
});

test("until its seal a row is covered by its commit's MAC, which can be neither edited nor moved to another row", async () => {
  const { database, server, caller } = await setUp();
  await allSealed(database);
  const blocker = new pg.Client(database);
  await blocker.connect();
  await blocker.query(`SELECT pg_advisory_lock(hashtext('toolgate seals'))`);
  const ids: string[] = [];
  for (const n of [0, 1, 2]) ids.push((await caller.invoke('pay', { n })).body.id);
  expect(await verify(server)).toMatchObject({ ok: true, unsealed: 3 });

  const [changed, relisted, intact] = ids;
  const forged = intact.slice(0, -4) + 'dead';
  await tamper(
    database,
    `UPDATE invocations SET principal = 'other' WHERE id = '${changed}';
     UPDATE seal_queue SET listing = left(listing, -64) || repeat('0', 64) WHERE source = 'outcomes' AND ids = '{${relisted}}';
     INSERT INTO invocations SELECT (jsonb_populate_record(i, '{"id": "${forged}"}')).* FROM invocations i WHERE id = '${intact}';
     UPDATE seal_queue SET ids = ids || '${forged}'::uuid WHERE source = 'invocations' AND ids = '{${intact}}'`,
  );
  const always = [
    `inserted invocations ${forged}`,
    `inserted outcomes ${relisted}`,
    `payload_removed invocations ${forged}`,
  ];
  expect(named(await verify(server))).toEqual([`inserted invocations ${changed}`, ...always].sort());
  await blocker.end();
  await allSealed(database);
  expect(named(await verify(server))).toEqual([`changed invocations ${changed}`, ...always].sort());
  const refused = () => server.command.logs.filter(({ msg }) => msg === 'row_not_sealed').map(({ id }) => id);
  await until(() => refused().length >= 2);
  expect(new Set(refused())).toEqual(new Set([relisted, forged]));
  await server.command.stop();
});

describe('a superuser', () => {
  let world: Awaited<ReturnType<typeof setUp>>;
  const ids: string[] = [];
  const tables =
    'invocations outcomes invocation_events runs run_outcomes readings change_events payloads seals seal_lists retired_keys'.split(
      ' ',
    );
  let approved: string;
  let run: string;
  let hook: Upstream;

  beforeAll(async () => {
    hook = await Upstream.start();
    world = await setUp({ TOOLGATE_WEBHOOK_URL: hook.url, TOOLGATE_WEBHOOK_SECRET: 'a'.repeat(44) });
    const { caller, server, database } = world;
    await allSealed(database);
    approved = (await caller.invoke('held')).body.id;
    await server.owner.post(`/api/invocations/${approved}/approve`, { reason: 'checked' });
    await caller.ended(approved);
    await server.owner.record(approved);
    await caller.post('/v1/chat/completions', { model: 'none', messages: [{ role: 'user', content: 'hi' }] });
    run = (await server.owner.all('/api/runs'))[0].id;
    for (let round = 0; round < 3; round++) {
      await allSealed(database);
      for (const n of [0, 1]) ids.push((await caller.invoke('pay', { amount: 10 * round + n })).body.id);
    }
    await allSealed(database);
    await sql(
      database,
      `CREATE SCHEMA copy; ${tables.map((table) => `CREATE TABLE copy.${table} AS TABLE ${table}`).join(';')}`,
    );
  });
  afterEach(async () => {
    await tamper(
      world.database,
      tables.map((table) => `DELETE FROM ${table}; INSERT INTO ${table} TABLE copy.${table}`).join(';'),
    );
  });
  beforeEach(async () => {
    if (!(await verify(world.server)).ok)
      throw new Error('The log is not intact before the test touches it.');
  });
  afterAll(() => Promise.all([hook.close(), world.server.command.stop()]));

  const after = async (statements: string, body = {}) => {
    await tamper(world.database, statements);
    return named(await verify(world.server, body));
  };
  const sealOf = async (id: string) =>
    (
      await sql(
        world.database,
        `SELECT number FROM seal_lists WHERE source = 'invocations' AND $1 = ANY(ids)`,
        [id],
      )
    )[0].number;
  const forgedId = () => ids[0].slice(0, -4) + 'dead';
  const copyOf = (id: string) =>
    `INSERT INTO invocations SELECT (jsonb_populate_record(i, '{"id": "${forgedId()}"}')).* FROM invocations i WHERE id = '${id}'`;

  test('who changes any column of any row is found out', async () => {
    const changes = {
      uuid: 'gen_random_uuid()',
      text: `coalesce(@, '') || ' '`,
      int4: 'coalesce(@, 0) + 1',
      bool: 'NOT @',
      bytea: `coalesce(@, '') || 'x'`,
      timestamptz: `coalesce(@, now()) + '1 ms'`,
      _text: `@ || '{x}'`,
      _uuid: '@ || gen_random_uuid()',
    };
    for (const table of tables.slice(0, 7)) {
      const columns = await sql(
        world.database,
        `SELECT column_name AS name, udt_name AS type FROM information_schema.columns WHERE table_name = $1 AND table_schema = 'public' ORDER BY ordinal_position`,
        [table],
      );
      const [key, ...rest] = columns;
      const [{ id }] = await sql(world.database, `SELECT ${key.name} AS id FROM ${table} LIMIT 1`);
      const where = `WHERE ${key.name} = '${id}'`;
      for (const { name, type } of rest.filter((column) => column.name !== 'id')) {
        const problems = await after(
          `UPDATE ${table} SET "${name}" = ${changes[type].replace('@', `"${name}"`)} ${where}`,
        );
        expect([name, problems]).toEqual([name, expect.arrayContaining([`changed ${table} ${id}`])]);
        await tamper(
          world.database,
          `DELETE FROM ${table} ${where}; INSERT INTO ${table} SELECT * FROM copy.${table} ${where}`,
        );
      }
    }
  });

  test('who deletes rows is found out, by the API and by the command', async () => {
    expect(
      await after(`DELETE FROM invocations WHERE id = '${ids[1]}'; DELETE FROM outcomes WHERE invocation_id = '${ids[1]}';
        DELETE FROM invocation_events WHERE kind = 'approved'; DELETE FROM runs`),
    ).toEqual([
      `removed invocation_events ${approved}`,
      `removed invocations ${ids[1]}`,
      `removed outcomes ${ids[1]}`,
      `removed runs ${run}`,
    ]);
    expect((await verify(world.server, { id: ids[1] })).problems[0]).toMatchObject({
      invocationId: ids[1],
      reason: 'removed',
    });
    expect(await verify(world.server, { id: ids[2] })).toMatchObject({ ok: true, sealed: 1 });
    expect((await verify(world.server, { id: forgedId() })).error.code).toBe('not_found');
    const { code, stdout } = await toolgate(['audit', 'verify'], {
      TOOLGATE_ADMIN_URL: world.server.admin,
      TOOLGATE_KEY: ownerKey,
    });
    expect([code, stdout]).toEqual([1, expect.stringContaining(`removed  invocations ${ids[1]}`)]);
  });

  test('who inserts a row is found out, and the sealer reports it instead of sealing it', async () => {
    const inserted = expect.arrayContaining([`inserted invocations ${forgedId()}`]);
    await sql(world.database, copyOf(ids[0]));
    expect(named(await verify(world.server))).toEqual(inserted);
    await allSealed(world.database);
    expect(named(await verify(world.server))).toEqual(inserted);
    await until(() =>
      world.server.command.logs.some(({ msg, id }) => msg === 'row_not_sealed' && id === forgedId()),
    );
    await until(() =>
      hook.requests.some(({ body }) => body.includes('audit.rows_not_sealed') && body.includes(forgedId())),
    );
    // A list of their own vouches for nothing.
    expect(
      await after(`INSERT INTO seal_lists VALUES (9999, 'invocations', '{${forgedId()}}', NULL, '')`),
    ).toEqual(inserted);
  });

  test('who reorders rows or seals is found out', async () => {
    const swap = (table: string, column: string, [a, b, spare]: unknown[]) =>
      [
        [a, spare],
        [b, a],
        [spare, b],
      ]
        .map(
          ([from, to]) =>
            `UPDATE ${table} SET ${column} = '${String(to)}' WHERE ${column} = '${String(from)}'`,
        )
        .join(';');
    const calls = [ids[0], ids[1], forgedId()];
    expect(
      await after(
        [
          swap('invocations', 'id', calls),
          swap('outcomes', 'invocation_id', calls),
          swap('payloads', 'invocation_id', calls),
        ].join(';'),
      ),
    ).toEqual(
      ['invocations', 'outcomes'].flatMap((table) => [
        `changed ${table} ${ids[0]}`,
        `changed ${table} ${ids[1]}`,
      ]),
    );
    const seals = [await sealOf(ids[0]), await sealOf(ids[2]), 9999];
    expect(await after(`${swap('seals', 'number', seals)}; ${swap('seal_lists', 'number', seals)}`)).toEqual(
      expect.arrayContaining([`seal_changed seals ${seals[0]}`, `seal_changed seals ${seals[1]}`]),
    );
  });

  test('who edits or deletes a payload is found out', async () => {
    const at = (id: string, part: string) => `WHERE invocation_id = '${id}' AND part = '${part}'`;
    expect(
      await after(`UPDATE payloads SET body = replace(body, '0', '9') ${at(ids[0], 'arguments')};
        UPDATE payloads SET salt = salt || '{', body = substr(body, 2) ${at(ids[1], 'outcome')};
        UPDATE payloads SET body = '"fine"' ${at(approved, 'decision')};
        DELETE FROM payloads ${at(run, 'transcript')}`),
    ).toEqual([
      `payload_changed invocation_events ${approved}`,
      `payload_changed invocations ${ids[0]}`,
      `payload_changed outcomes ${ids[1]}`,
      `payload_removed run_outcomes ${run}`,
    ]);
    // A damaged record keeps no other from being read.
    await tamper(world.database, `UPDATE invocations SET rule = '{'`);
    expect((await world.server.owner.get('/api/invocations?tool=pay')).body.items).toHaveLength(6);
    await allSealed(world.database);
    await sql(
      world.database,
      ['readings', 'seals', 'seal_lists']
        .map((table) => `INSERT INTO copy.${table} (TABLE ${table} EXCEPT TABLE copy.${table})`)
        .join(';'),
    );
  });

  test('who also rewrites the seal, with a key of their own, is found out', async () => {
    const number = await sealOf(ids[2]);
    const { publicKey, privateKey } = generateKeyPairSync('ed25519');
    const key = publicKey.export({ format: 'jwk' }).x;
    const [stored] = await sql(world.database, 'SELECT body FROM seals WHERE number = $1', [number]);
    const body = JSON.stringify({ ...JSON.parse(stored.body), key, lists: {} });
    const signed = (text: string) => `'\\x${sign(null, Buffer.from(text), privateKey).toString('hex')}'`;
    expect(
      await after(`UPDATE invocations SET principal = 'other' WHERE id = '${ids[2]}'; DELETE FROM invocations WHERE id = '${ids[3]}';
        DELETE FROM seal_lists WHERE number = ${number};
        UPDATE seals SET body = '${body}', signature = ${signed(body)} WHERE number = ${number};
        INSERT INTO retired_keys VALUES ('${key}', 9999, 'x', ${signed(`retired ${key} 9999 x`)})`),
    ).toEqual(
      expect.arrayContaining([
        `seal_changed seals ${number}`,
        `inserted invocations ${ids[2]}`,
        `removed invocations ${ids[3]}`,
      ]),
    );
  });

  test('who removes a seal with all its rows leaves a gap', async () => {
    const number = await sealOf(ids[2]);
    const both = `('${ids[2]}', '${ids[3]}')`;
    expect(
      await after(`DELETE FROM seals WHERE number = ${number}; DELETE FROM seal_lists WHERE number = ${number};
        DELETE FROM invocations WHERE id IN ${both}; DELETE FROM outcomes WHERE invocation_id IN ${both}`),
    ).toContain(`seal_removed seals ${number}`);
  });

  test('who removes the tail is found out by the copy in the log or at the webhook', async () => {
    const { database, server } = world;
    const [last] = await server.owner.all('/api/audit/seals');
    await until(() => hook.requests.some(({ body }) => body.includes(last.hash)));
    expect(server.command.logs.findLast(({ msg }) => msg === 'sealed').seal).toEqual(last);
    const key = createPublicKey({
      format: 'jwk',
      key: { kty: 'OKP', crv: 'Ed25519', x: JSON.parse(last.body).key },
    });
    const signature = Buffer.from(last.signature, 'base64');
    expect(verifySignature(null, Buffer.from(last.body), key, signature)).toBe(true);
    expect(createHash('sha256').update(last.body).update(signature).digest('hex')).toBe(last.hash);

    const listed = `SELECT unnest(ids) FROM seal_lists WHERE number = ${last.number}`;
    const removed =
      await after(`DELETE FROM invocations WHERE id IN (${listed}); DELETE FROM outcomes WHERE invocation_id IN (${listed});
      DELETE FROM readings WHERE id IN (${listed}); DELETE FROM seal_lists WHERE number = ${last.number}; DELETE FROM seals WHERE number = ${last.number}`);
    expect(removed).toEqual([`seal_removed seals ${last.number}`]);
    // A process that never saw the seal cannot know of it.
    const fresh = await startToolgate(database, {}, ['--only', 'admin']);
    expect([(await verify(fresh)).ok, named(await verify(fresh, { seals: [last] }))]).toEqual([
      true,
      removed,
    ]);
    await fresh.command.stop();
  });
});
