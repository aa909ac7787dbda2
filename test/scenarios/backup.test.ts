import { spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createDatabase, programFor, sql } from '../support/database.js';
import { root, scratchFolder, toolgate } from '../support/process.js';
import { secretKey, serverEnv, useToolgate } from '../support/toolgate.js';

const world = useToolgate();
const otherKey = randomBytes(32).toString('base64');
const folder = scratchFolder();
const file = join(folder, 'backup');

const filter = (command: string, input: Buffer, key = secretKey) =>
  spawnSync(process.execPath, [join(root, 'bin/toolgate.js'), command], {
    input,
    env: { TOOLGATE_SECRET_KEY: key },
  });

async function restore(bytes: Buffer, env = {}) {
  const [database, copy] = [await createDatabase('template0'), join(scratchFolder(), 'copy')];
  writeFileSync(copy, bytes);
  const { code, stderr } = await toolgate(['restore', copy], { ...serverEnv(database), ...env });
  const tables = await sql(database, `SELECT FROM pg_tables WHERE schemaname = 'public'`);
  return { code, stderr, database, tables: tables.length };
}

const payloadsIn = (database: string) => sql(database, 'SELECT p::text FROM payloads p ORDER BY 1');

beforeAll(async () => {
  await world.caller.invoke(await world.tool(), { note: 'a-private-note' });
  await toolgate(['backup', file], serverEnv(world.database));
});

test("a backup shows nothing without the key, and with it gives a dump that Postgres's tools read", async () => {
  const program = await programFor('pg_restore', world.database);
  const read = (input: Buffer) => spawnSync(program, ['--file=-'], { input, encoding: 'utf8' });
  const backup = readFileSync(file);
  expect([backup.includes('PGDMP'), backup.includes('payloads'), readdirSync(folder)]).toEqual([
    false,
    false,
    ['backup'],
  ]);
  expect(read(backup).stderr).toContain('valid archive');
  expect(read(filter('decrypt', backup).stdout).stdout).toContain('a-private-note');
  const refused = filter('decrypt', backup, otherKey);
  expect([refused.status, refused.stdout.length, String(refused.stderr)]).toEqual([
    1,
    0,
    expect.stringContaining('another secret key'),
  ]);
});

test('a wrong key, a damaged file or any other file is named as such, and loads nothing', async () => {
  const backup = readFileSync(file);
  const changed = Buffer.from(backup);
  changed[changed.length - 20] ^= 1;
  for (const [bytes, env, cause] of [
    [backup, { TOOLGATE_SECRET_KEY: otherKey }, 'another secret key'],
    [changed, {}, 'damaged'],
    [backup.subarray(0, -1), {}, 'damaged'],
    [Buffer.alloc(0), {}, 'not an encrypted backup'],
  ] as const)
    expect(await restore(bytes, env)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(cause),
      tables: 0,
    });
});

test("no backup is written under a key that is not the database's", async () => {
  const elsewhere = scratchFolder();
  const { code, stderr } = await toolgate(['backup', join(elsewhere, 'backup')], {
    ...serverEnv(world.database),
    TOOLGATE_SECRET_KEY: otherKey,
  });
  expect([code, stderr, readdirSync(elsewhere)]).toEqual([1, expect.stringContaining('is not the key'), []]);
});

test('a plain dump restores, as it is or once it is encrypted', async () => {
  const plain = filter('decrypt', readFileSync(file)).stdout;
  const payloads = await payloadsIn(world.database);
  for (const bytes of [plain, filter('encrypt', plain).stdout]) {
    const { code, stderr, database } = await restore(bytes);
    expect([code, stderr.includes('not encrypted'), await payloadsIn(database)]).toEqual([
      0,
      bytes === plain,
      payloads,
    ]);
  }
  expect(String(filter('encrypt', Buffer.alloc(0)).stderr)).toContain('not what pg_dump');

  const cut = await restore(plain.subarray(0, -2000));
  // pg_restore's words depend on whether the cut falls inside a table's block.
  expect(cut).toMatchObject({ code: 1, stderr: expect.stringMatching(/end of file|could not find block/) });
  for (const command of [['start'], ['restore', '--settle']])
    expect((await toolgate(command, serverEnv(cut.database))).stderr).toContain('loaded nothing');
  const unsettled = await restore(plain, { TOOLGATE_SECRET_KEY: otherKey });
  expect(unsettled.stderr).toContain('restore --settle');
  expect((await toolgate(['start'], serverEnv(unsettled.database))).stderr).toContain('did not finish');
  expect((await toolgate(['restore', '--settle'], serverEnv(unsettled.database))).code).toBe(0);
});
