import { allSealed, sql, tamper } from '../support/database.js';
import { stopAll } from '../support/process.js';
import { describeOnRedis, useRedis } from '../support/redis.js';
import { sleep, until } from '../support/until.js';
import { seeded, startFleet, type Fleet } from './chaos/fleet.js';
import { brokenPromises, revocationMs } from './chaos/promises.js';
import { startTraffic, type Answer } from './chaos/traffic.js';

// The seed fixes the order of the faults. Where in a call each one lands is up to the machine.
const [seed, seconds] = [Number(process.env.SEED ?? 1), Number(process.env.FAULT_SECONDS ?? 30)];

describeOnRedis(`${seconds} s of faults, with the seed ${seed}`, () => {
  const redis = useRedis();
  let fleet: Fleet;
  let answers: Answer[];
  afterAll(async () => {
    await stopAll();
    await Promise.all([fleet.postgres.close(), fleet.upstream.close()]);
  });

  test(
    'break no promise',
    async () => {
      const random = seeded(seed);
      fleet = await startFleet(redis, seeded(seed + 1));
      const traffic = await startTraffic(fleet, seeded(seed + 2));
      ({ answers } = traffic);
      const [done, left] = [[] as Promise<unknown>[], [] as string[]];
      for (let round = 0; round < seconds / 3; round++) {
        await sleep(3000);
        if (left.length === 0) left.push(...Object.keys(fleet.faults));
        done.push(fleet.faults[left.splice(random(left.length), 1)[0]]());
      }
      await Promise.all(done);
      await traffic.stop();
      const open =
        'SELECT FROM invocations WHERE NOT EXISTS (SELECT FROM outcomes WHERE invocation_id = id) LIMIT 1';
      // Whatever is still open after this is named below.
      await until(async () => (await sql(fleet.postgres.url, open)).length === 0, 90_000).catch(
        () => undefined,
      );
      await allSealed(fleet.postgres.url);

      expect(
        Object.entries(await brokenPromises(fleet, answers)).filter(([, found]) => found.length > 0),
      ).toEqual([]);
      const commands = fleet.replicas.flatMap(({ all }) => all.map(({ command }) => command));
      expect(
        commands.filter(({ code }) => typeof code === 'number').map(({ stderr }) => stderr.slice(-1000)),
      ).toEqual([]);
      expect(
        commands.flatMap(({ logs }) => logs).filter(({ msg }) => /internal_error|row_not_sealed/.test(msg)),
      ).toEqual([]);

      // So that the checks had something to find.
      const ended = await sql(
        fleet.postgres.url,
        'SELECT tool, protocol, status, count(*)::int FROM invocations JOIN outcomes USING (tool) WHERE invocation_id = id GROUP BY 1, 2, 3',
      );
      const count = (wanted: string) =>
        ended.reduce((sum, { status, count: calls }) => sum + (status === wanted ? calls : 0), 0);
      expect(ended.filter(({ status }) => status === 'succeeded')).toHaveLength(10);
      expect([count('unknown') > 0, answers.some(({ revokedMs = 0 }) => revokedMs > revocationMs)]).toEqual([
        true,
        true,
      ]);
      if (process.env.FAULT_SECONDS)
        process.stderr.write(
          `${done.length} faults, ${fleet.upstream.requests.length} upstream requests; ${['succeeded', 'failed', 'refused', 'unknown'].map((status) => `${count(status)} ${status}`).join(', ')}\n`,
        );
    },
    1000 * seconds + 300_000,
  );

  test('and each check finds its promise broken on purpose', async () => {
    const { upstream, postgres } = fleet;
    const [twice, unrecorded, unended, refused, failed] = upstream.requests.filter(
      ({ url }) => url === '/write',
    );
    upstream.requests.push(twice);
    const late = {
      token: JSON.parse(twice.body).token,
      tool: 'write',
      protocol: 'rest',
      revokedMs: revocationMs + 1,
    };
    const mistold = { ...answers.find(({ status }) => status === 'succeeded')!, status: 'failed' };
    await tamper(
      postgres.url,
      `DELETE FROM invocations WHERE id = '${String(unrecorded.headers['idempotency-key'])}';
       DELETE FROM outcomes WHERE invocation_id = '${String(unended.headers['idempotency-key'])}';
       UPDATE outcomes SET status = 'refused' WHERE invocation_id = '${String(refused.headers['idempotency-key'])}';
       UPDATE outcomes SET status = 'failed' WHERE invocation_id = '${String(failed.headers['idempotency-key'])}';
       UPDATE outcomes SET error_code = 'circuit_open' WHERE tool = 'read_later'`,
    );
    expect(
      Object.entries(await brokenPromises(fleet, [mistold, late])).filter(([, found]) => found.length === 0),
    ).toEqual([]);
  });
});
