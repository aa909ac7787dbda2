import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import pg from 'pg';
import { limits } from '#kernel';
import { prismaOn } from '#platform';
import { sealBefore } from '../../libs/audit/src/search/seal-before.js';
import { createDatabase, sql } from '../support/database.js';
import { Command, scratchFolder } from '../support/process.js';
import { daysAgo, ownerKey, startToolgate, useToolgate } from '../support/toolgate.js';
import { until } from '../support/until.js';
import { appendingTo } from '../support/versions.js';

const world = useToolgate();

const tail = (args: string[], admin = world.server.admin) =>
  new Command(['audit', 'tail', '--json', ...args], { TOOLGATE_ADMIN_URL: admin, TOOLGATE_KEY: ownerKey });
const recordsOf = ({ stdout }: Command) =>
  stdout
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));
const ended = (command: Command): string[] =>
  recordsOf(command)
    .filter(({ status }) => status === 'succeeded')
    .map(({ id }) => id);
const positionFile = () => join(scratchFolder(), 'position');

async function callMany(tool: string, count: number, caller = world.caller) {
  for (let done = 0; done < count; done += 100)
    await caller.toolCalls(Array.from({ length: Math.min(100, count - done) }, () => [tool, {}]));
}
const allIds = async (tool: string) =>
  (await world.owner.all(`/api/invocations?tool=${tool}&brief=true&limit=1000`))
    .map(({ id }): string => id)
    .sort();

test('--from prints every call since then, over several pages and through a burst', async () => {
  const tool = await world.tool();
  await callMany(tool, 1100);
  const command = tail(['--tool', tool, '--from', '1h']);
  await callMany(tool, 300);
  await until(() => new Set(ended(command)).size === 1400);
  expect((await command.stop()).code).toBe(0);
  expect(ended(command).sort()).toEqual(await allIds(tool));
});

test('it starts at --from, whatever the clocks that sealed the calls', async () => {
  const database = await createDatabase();
  const ids: string[] = [];
  for (const env of [daysAgo(3), {}, daysAgo(3), {}]) {
    const { owner, command } = await startToolgate(database, env);
    ids.push((await owner.invoke('none')).body.id);
    await command.stop();
  }
  const { admin, owner } = await startToolgate(database);
  const command = tail(['--from', '1h'], admin);
  await until(() => command.stdout.includes(ids[3]));
  expect(recordsOf(await command.stop()).map(({ id }) => id)).toEqual([ids[1], ids[3]]);
  expect((await owner.get('/api/audit/tail?cursor=0')).body.items).toHaveLength(4);
});

test('a call that is committed after newer ones were printed is printed too', async () => {
  const database = await createDatabase();
  const [present, behind] = [await startToolgate(database), await startToolgate(database, daysAgo(3))];
  const command = tail([], present.admin);
  const ids: string[] = [];
  for (const { owner } of [present, behind]) {
    const { id } = (await owner.invoke('none')).body;
    ids.push(id);
    await until(() => command.stdout.includes(id));
  }
  expect(recordsOf(await command.stop()).map(({ id }) => id)).toEqual(ids);
  await Promise.all([present, behind].map((server) => server.command.stop()));
});

test('the start is found in any block of seals', async () => {
  const database = await createDatabase();
  // Each seal covers the millisecond of its number, but for one whose clock was ahead.
  await sql(
    database,
    `INSERT INTO seals SELECT n, json_build_object('last', last, 'block', json_build_object('last', max(last) OVER (PARTITION BY (n - 1) / $1 ORDER BY n))), ''
     FROM generate_series(1, 4500) AS n, LATERAL (SELECT CASE n WHEN 2500 THEN 4200 ELSE n END AS last) AS covered`,
    [limits.sealsInBlock],
  );
  const pool = new pg.Pool({ connectionString: database });
  const db = prismaOn(pool);
  const starts = await Promise.all(
    [0, 1024, 1025, 2049, 4000, 4201, 9999].map((time) => sealBefore(db, new Date(time), 4500)),
  );
  await pool.end();
  expect(starts).toEqual([0, 1023, 1024, 2048, 2499, 4200, 4500]);
});

test('--resume carries on after a stop, with the outcome of a call that was waiting', async () => {
  const tool = await world.tool();
  const asker = await world.owner.withRules('asker', [
    { decision: 'allow', tools: [tool] },
    { decision: 'ask', tools: [tool] },
  ]);
  const file = positionFile();
  const args = ['--tool', tool, '--resume', file];
  const first = tail([...args, '--from', '1h']);
  await callMany(tool, 20);
  const waiting = (await asker.invoke(tool)).body.id;
  await until(() => ended(first).length === 20 && first.stdout.includes(waiting));
  await first.stop();

  await callMany(tool, 30);
  expect((await world.owner.post(`/api/invocations/${waiting}/approve`)).status).toBe(200);
  // Were the span taken anew, all these calls would be too old.
  const second = tail([...args, '--from', '0s']);
  await until(() => ended(second).length >= 31);
  await second.stop('SIGKILL');
  expect([...ended(first), ...ended(second)].sort()).toEqual(await allIds(tool));

  const { id } = (await world.caller.invoke(tool)).body;
  const third = tail(args);
  await until(() => ended(third).includes(id));
  await third.stop();
});

test('a call is printed again when something happens to it after its end', async () => {
  const tool = await world.tool();
  const call = () => world.caller.invoke(tool, {}, { 'idempotency-key': 'again' });
  await call();
  const command = tail(['--tool', tool, '--from', '1h']);
  await until(() => ended(command).length === 1);
  await call();
  await until(() => ended(command).length === 2);
  expect(recordsOf(await command.stop()).at(-1).events).toMatchObject([{ kind: 'repeated' }]);
});

test('it waits for a server that restarts, and misses nothing of the time between', async () => {
  const tool = await world.tool();
  const replica = await startToolgate(world.database, {}, ['--only', 'admin']);
  await callMany(tool, 1);
  const command = tail(['--tool', tool], replica.admin);
  await until(() => ended(command).length === 1);
  await replica.command.stop('SIGKILL');
  await callMany(tool, 40);
  await until(() => command.stderr.includes('Trying again'));
  await startToolgate(world.database, { TOOLGATE_ADMIN_PORT: new URL(replica.admin).port }, [
    '--only',
    'admin',
  ]);
  await until(() => ended(command).length >= 41);
  expect(ended(await command.stop()).sort()).toEqual(await allIds(tool));
});

test('calls that could not be written out are not passed', async () => {
  const [tool, file] = [await world.tool(), positionFile()];
  const args = ['--tool', tool, '--from', '1h', '--resume', file];
  const closed = tail(args);
  closed.child.stdout.destroy();
  await callMany(tool, 5);
  expect((await closed.exited).code).toBe(1);
  const again = tail(args);
  await until(() => ended(again).length === 5);
  await again.stop();
});

test('a line that a full disk cut is printed again, on a line of its own', async () => {
  const [tool, log] = [await world.tool(), join(scratchFolder(), 'calls.jsonl')];
  const args = ['audit', 'tail', '--json', '--tool', tool, '--from', '1h', '--resume', positionFile()];
  const env = { TOOLGATE_ADMIN_URL: world.server.admin, TOOLGATE_KEY: ownerKey };
  const { id } = (await world.caller.invoke(tool)).body;
  writeFileSync(log, `${'x'.repeat(1000)}\n`);
  expect((await appendingTo(log, args, env, 2).exited).code).toBe(1);
  const again = appendingTo(log, args, env);
  const lines = () => readFileSync(log, 'utf8').split('\n');
  await until(() => lines().length > 3);
  await again.stop();
  expect([lines()[1].length, JSON.parse(lines()[2]).id]).toEqual([23, id]);
});

test('a position that cannot be used is refused, and kept', async () => {
  const [{ last }] = await sql(world.database, 'SELECT max(number) AS last FROM seals');
  for (const [text, code, cause] of [
    ['{"id":"a call"}\n', 2, 'holds no position'],
    [JSON.stringify({ cursor: String(last + 10_000), shown: [] }), 1, 'past the end'],
  ] as const) {
    const file = positionFile();
    writeFileSync(file, text);
    expect(await tail(['--resume', file]).exited).toMatchObject({
      code,
      stdout: '',
      stderr: expect.stringContaining(cause),
    });
    expect(readFileSync(file, 'utf8')).toBe(text);
  }
  expect(await tail(['--resume', join(positionFile(), 'below')]).exited).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Cannot write'),
  });
  expect(await tail(['--from', 'yesterday']).exited).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('from: must be'),
  });
});
