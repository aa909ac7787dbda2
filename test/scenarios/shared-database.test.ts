import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createDatabase, programFor, sql } from '../support/database.js';
import { doctor } from '../support/doctor.js';
import { root, scratchFolder, stopAll, toolgate } from '../support/process.js';
import { serverEnv, startToolgate } from '../support/toolgate.js';

afterEach(stopAll);

/** An empty database, with its URL for a superuser and for a user without special rights. */
async function ordinaryUser(isOwner = true) {
  const admin = await createDatabase('template0');
  const [user, name] = [`user_${randomUUID().slice(0, 8)}`, new URL(admin).pathname.slice(1)];
  await sql(admin, `CREATE ROLE ${user} LOGIN PASSWORD 'secret'`);
  if (isOwner) await sql(admin, `ALTER DATABASE ${name} OWNER TO ${user}`);
  return {
    admin,
    user,
    name,
    url: Object.assign(new URL(admin), { username: user, password: 'secret' }).href,
  };
}

const setUp = async (url: string) => (await startToolgate(url)).command.stop();

async function program(name: string, ...args: string[]) {
  return execFileSync(await programFor(name, process.env.TEST_POSTGRES_URL!), args, { encoding: 'utf8' });
}

const schemasOf = (url: string) =>
  sql(
    url,
    `SELECT DISTINCT schemaname FROM pg_tables WHERE schemaname !~ '^(pg_|information_)' ORDER BY 1`,
  ).then((rows) => rows.map(({ schemaname }) => schemaname));

describe('a schema before public in the search path', () => {
  test.each(['named after the user', 'in the URL', 'set for the role'])('%s gets no tables', async (how) => {
    const { admin, user, url: plain } = await ordinaryUser();
    await sql(admin, `CREATE SCHEMA ${how === 'named after the user' ? user : 'mine'} AUTHORIZATION ${user}`);
    if (how === 'set for the role') await sql(admin, `ALTER ROLE ${user} SET search_path = mine`);
    const url = how === 'in the URL' ? `${plain}?options=-c%20search_path%3Dmine` : plain;
    const { owner, command } = await startToolgate(url);
    expect((await owner.invoke('made_up')).status).toBe(404);
    expect(await owner.all('/api/invocations')).toHaveLength(1);
    expect(await doctor(serverEnv(url))).toMatchObject({
      code: 0,
      Postgres: expect.stringContaining('up to date'),
    });
    expect(command.logs.filter(({ level }) => level !== 'info')).toEqual([]);
    expect(await schemasOf(admin)).toEqual(['bullmq', 'public']);
  });

  test('that got the tables of an earlier start is named by start and doctor', async () => {
    const url = await createDatabase();
    await sql(
      url,
      'ALTER SCHEMA public RENAME TO mine; CREATE SCHEMA public; ALTER TABLE mine.migrations SET SCHEMA public',
    );
    const cause = expect.stringMatching(/schema mine.*search path.*new database/);
    expect(await toolgate(['start'], serverEnv(url))).toMatchObject({ code: 1, stderr: cause });
    expect(await doctor(serverEnv(url))).toMatchObject({ code: 1, Postgres: cause });
  });

  test('that got a partition stops a backup, until a start or a restore has moved it', async () => {
    const [url, to, dump] = [await createDatabase(), await ordinaryUser(), join(scratchFolder(), 'dump')];
    await sql(url, 'CREATE SCHEMA mine; ALTER TABLE payloads_default SET SCHEMA mine');
    await program('pg_dump', '--format=custom', `--file=${dump}`, url);
    const backup = (from: string) => toolgate(['backup', join(scratchFolder(), 'backup')], serverEnv(from));
    expect(await backup(url)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('mine.payloads_default'),
    });
    await setUp(url);
    expect(await toolgate(['restore', dump], serverEnv(to.url))).toMatchObject({
      code: 0,
      stderr: expect.not.stringContaining('Left out'),
    });
    for (const each of [url, to.url]) {
      expect(await sql(each, 'TABLE public.payloads_default')).toEqual([]);
      expect((await backup(each)).code).toBe(0);
    }
  });
});

describe('beside an extension and other programs', () => {
  // A function of an extension's type, as with pgvector, and an event trigger, as Supabase has.
  const others = `
    CREATE EXTENSION pg_stat_statements;
    CREATE SCHEMA auth;
    CREATE TABLE auth.sessions (id serial PRIMARY KEY);
    CREATE TABLE auth.invocations_2026_01 (id int);
    CREATE TABLE queue_agents (id int);
    CREATE TABLE sessions_2026_12 (id int);
    CREATE TABLE "Their Orders" (id serial PRIMARY KEY, note text);
    INSERT INTO "Their Orders" (note) VALUES ('their-note');
    CREATE FUNCTION slowest() RETURNS SETOF pg_stat_statements LANGUAGE sql AS 'TABLE pg_stat_statements';
    CREATE FUNCTION watch() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN END';
    CREATE EVENT TRIGGER watch ON ddl_command_end EXECUTE FUNCTION watch()`;
  const definitions = async (url: string) =>
    (await program('pg_dump', '--schema-only', '--schema=public', '--no-owner', url)).replace(/^\\.*/gm, '');
  let source: Awaited<ReturnType<typeof ordinaryUser>>;
  let own: string;

  beforeAll(async () => {
    source = await ordinaryUser();
    await setUp(source.url);
    own = await definitions(source.admin);
    await sql(source.admin, others);
  });

  test("a backup holds none of their data, and restores all of Toolgate's objects as its own user", async () => {
    const file = join(scratchFolder(), 'backup');
    expect(await toolgate(['backup', file], serverEnv(source.url))).toMatchObject({ code: 0, stderr: '' });
    const decrypt = [join(root, 'bin/toolgate.js'), 'decrypt'];
    const env = serverEnv(source.url);
    writeFileSync(
      `${file}.dump`,
      execFileSync(process.execPath, decrypt, { input: readFileSync(file), env }),
    );
    expect(await program('pg_restore', '--list', `${file}.dump`)).not.toMatch(
      /Their|auth|EXTENSION|EVENT|sessions_2026|TABLE public queue_/,
    );
    const byHand = await ordinaryUser();
    await sql(byHand.admin, 'CREATE EXTENSION pg_stat_statements');
    await program(
      'pg_restore',
      '-d',
      byHand.admin,
      ...'--schema=public --no-owner --no-acl --no-publications --single-transaction'.split(' '),
      `${file}.dump`,
    );
    expect(await sql(byHand.admin, 'TABLE installation')).toEqual(
      await sql(source.admin, 'TABLE installation'),
    );

    const [empty, shared] = [await ordinaryUser(), await ordinaryUser()];
    await sql(shared.admin, others);
    for (const { url } of [empty, shared])
      expect(await toolgate(['restore', file], serverEnv(url))).toMatchObject({ code: 0, stderr: '' });
    expect(await definitions(empty.admin)).toBe(own);
    expect(await sql(shared.admin, 'SELECT note FROM "Their Orders"')).toEqual([{ note: 'their-note' }]);
    expect((await (await startToolgate(shared.url)).owner.post('/api/audit/verify')).body.ok).toBe(true);
  });

  test('a dump of the whole database restores too, and names the tables that were left out', async () => {
    const [file, { url, admin }] = [join(scratchFolder(), 'dump'), await ordinaryUser()];
    await program('pg_dump', '--format=custom', `--file=${file}`, source.admin);
    expect(await toolgate(['restore', file], serverEnv(url))).toMatchObject({
      code: 0,
      stderr: expect.stringMatching(/not Toolgate's: auth.invocations_2026_01, auth.sessions, public.Their/),
    });
    expect(await definitions(admin)).toBe(own);
  });
});

describe("a DBA's additions to Toolgate's tables", () => {
  async function backUp(additions: string) {
    const [url, file] = [await createDatabase(), join(scratchFolder(), 'backup')];
    await setUp(url);
    await sql(url, additions);
    expect((await toolgate(['backup', file], serverEnv(url))).code).toBe(0);
    return file;
  }

  test('are restored where they can be, and otherwise skipped and named', async () => {
    const reader = `reader_${randomUUID().slice(0, 8)}`;
    const file = await backUp(`
      CREATE INDEX dba_plain ON tools (lower(name));
      CREATE EXTENSION pg_trgm;
      CREATE INDEX dba_trigrams ON invocations USING gin (tool gin_trgm_ops);
      COMMENT ON INDEX dba_trigrams IS 'For reports';
      CREATE SCHEMA audit;
      CREATE FUNCTION audit.log() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN new; END';
      CREATE TRIGGER dba_audit AFTER UPDATE ON principals FOR EACH ROW EXECUTE FUNCTION audit.log();
      CREATE FUNCTION notice() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN new; END';
      CREATE TRIGGER dba_notice AFTER UPDATE ON principals FOR EACH ROW EXECUTE FUNCTION notice();
      CREATE TABLE departments (id text PRIMARY KEY);
      ALTER TABLE principals ADD department text CONSTRAINT dba_department REFERENCES departments;
      CREATE ROLE ${reader};
      CREATE POLICY dba_policy ON tools TO ${reader} USING (true)`);
    const { url, admin } = await ordinaryUser();
    await sql(admin, `ALTER ROLE ${reader} RENAME TO former_${reader}`);
    const { code, stderr } = await toolgate(['restore', file], serverEnv(url));
    expect([code, stderr.match(/dba_\w+/g)?.toSorted()]).toEqual([
      0,
      ['dba_audit', 'dba_department', 'dba_notice', 'dba_policy', 'dba_trigrams'],
    ]);
    expect(await sql(admin, `SELECT indexname FROM pg_indexes WHERE indexname ~ '^dba'`)).toEqual([
      { indexname: 'dba_plain' },
    ]);
    expect((await (await startToolgate(url)).owner.post('/api/audit/verify')).body.ok).toBe(true);
  });

  test("a column of another program's type asks for that type, and then restores", async () => {
    const type = `CREATE TYPE tier AS ENUM ('gold')`;
    const [file, { url }] = [
      await backUp(`${type}; ALTER TABLE principals ADD tier tier`),
      await ordinaryUser(),
    ];
    expect(await toolgate(['restore', file], serverEnv(url))).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/table principals.*public.tier.*Create what it needs/),
    });
    await sql(url, type);
    expect(await toolgate(['restore', file], serverEnv(url))).toMatchObject({ code: 0, stderr: '' });
  });
});

test("a newer release's backup loads nothing, since its new tables would be left out", async () => {
  const [from, to, file] = [
    await createDatabase(),
    await createDatabase('template0'),
    join(scratchFolder(), 'dump'),
  ];
  await sql(from, `INSERT INTO migrations (name, run_on) VALUES ('9999_future', now())`);
  await program('pg_dump', '--format=custom', `--file=${file}`, from);
  expect((await toolgate(['restore', file], serverEnv(to))).stderr).toMatch(/9999_future.*newer Toolgate/);
  expect(await sql(to, `SELECT to_regclass('installation') AS found`)).toEqual([{ found: null }]);
});

test('doctor names each privilege that a start lacks, and passes once a start would', async () => {
  const { admin, user, name, url } = await ordinaryUser(false);
  const verdict = async (env = {}) => (await doctor({ ...serverEnv(url), ...env })).Postgres;
  await sql(
    admin,
    `GRANT CREATE ON SCHEMA public TO ${user}; REVOKE TEMPORARY ON DATABASE ${name} FROM PUBLIC`,
  );
  expect(await verdict()).toMatch(/^fail.*TEMPORARY on the database/);
  await sql(admin, `GRANT TEMPORARY ON DATABASE ${name} TO ${user}`);
  expect(await verdict()).toMatch(/^fail.*without Redis.*CREATE on the database/);
  await sql(admin, `GRANT CREATE ON DATABASE ${name} TO ${user}; CREATE SCHEMA bullmq`);
  expect(await verdict()).toMatch(/^fail.*schema bullmq/);
  await sql(admin, 'DROP SCHEMA bullmq');
  expect(await verdict()).toMatch(/^ok/);
  await setUp(url);
});

describe('DATABASE_URL', () => {
  test("may name any database, and pg's own parameters in it change nothing", async () => {
    const server = process.env.TEST_POSTGRES_URL!;
    const name = `a/b#c? ${randomUUID()}`;
    await sql(server, `CREATE DATABASE "${name}"`);
    const url = server.replace(
      /postgres$/,
      `${encodeURIComponent(name)}?statement_timeout=1&query_timeout=1&binary=true`,
    );
    await setUp(url);
    expect((await toolgate(['backup', join(scratchFolder(), 'backup')], serverEnv(url))).code).toBe(0);
  });

  test('may leave the password to PGPASSFILE, and a missing one is named', async () => {
    const { url, user } = await ordinaryUser();
    const [env, file] = [serverEnv(url.replace(':secret@', '@')), join(scratchFolder(), 'pgpass')];
    expect((await doctor(env)).Postgres).toContain('asks for a password');
    writeFileSync(file, `*:*:*:${user}:secret\n`, { mode: 0o600 });
    await setUp(url);
    const backup = await toolgate(['backup', join(scratchFolder(), 'backup')], { ...env, PGPASSFILE: file });
    expect(backup.code).toBe(0);
  });
});
