import { ending, forKinds, prepareKinds } from '../support/kinds.js';
import { ownPostgres, standbyOf } from '../support/postgres.js';
import { relayTo } from '../support/relay.js';
import { startToolgate } from '../support/toolgate.js';
import { until } from '../support/until.js';
import { gate } from '../support/upstream.js';

describe('after the promotion of a standby that missed the start of some calls', () => {
  test.concurrent.each(['keep running', 'are restarted'])(
    'while the processes %s, no write is sent again, and reads carry on',
    async (processes) => {
      const primary = await ownPostgres();
      const relay = await relayTo(primary.url);
      const servers = [await startToolgate(relay.url, {}, ['--only', 'gateway,admin'])];
      let standby: Awaited<ReturnType<typeof standbyOf>> | undefined;
      try {
        standby = await standbyOf(primary.url, 'async');
        const { owner, caller, target } = await prepareKinds(servers[0]);
        const targets = {
          queued: await target('queued'),
          idempotent: await target('queued', { tool: { effect: 'idempotent' } }),
          step: await target('workflow', { tool: { execution: 'queued' } }),
          approved: await target('approved'),
          undecided: await target('approved'),
          read: await target('queued', { tool: { effect: 'read' } }),
        };
        const ids: Record<string, string> = {};
        for (const [name, { send }] of Object.entries(targets)) ids[name] = (await send('it')).id!;
        await standby.catchUp();
        await standby.crash();

        // All of this happens on the primary alone.
        servers.push(await startToolgate(relay.url, {}, ['--only', 'worker']));
        await owner.post(`/api/invocations/${ids.approved}/approve`);
        for (const name of ['queued', 'idempotent', 'step', 'approved', 'read'])
          expect(ending(await caller.ended(ids[name]))).toBe('succeeded');

        const restart = processes === 'are restarted';
        if (restart) await Promise.all(servers.map(({ command }) => command.stop('SIGKILL')));
        await primary.crash();
        await standby.restart();
        await standby.promote();
        relay.switchTo(standby.url);
        const port = (url: string) => new URL(url).port;
        const ports = {
          TOOLGATE_PORT: port(servers[0].gateway),
          TOOLGATE_ADMIN_PORT: port(servers[0].admin),
        };
        if (restart) servers.push(await startToolgate(relay.url, ports));

        await until(
          async () => (await caller.get(`/v1/invocations/${ids.read}?wait=1`)).body.status === 'succeeded',
        );
        // An approver who sees it wait again must not be able to start it again.
        await owner.post(`/api/invocations/${ids.approved}/approve`);
        const found: Record<string, unknown> = {};
        for (const [name, { sent }] of Object.entries(targets)) {
          const { body } = await caller.get(`/v1/invocations/${ids[name]}?wait=15`);
          found[name] = [ending(body), ending(await owner.record(ids[name])), sent('it')];
        }
        const unknown = ['unknown interrupted', 'unknown interrupted'];
        expect(found).toEqual({
          queued: [...unknown, 1],
          idempotent: [...unknown, 1],
          step: [...unknown, 1],
          approved: [...unknown, 1],
          undecided: [...unknown, 0],
          read: ['succeeded', 'succeeded', 2],
        });

        expect(await forKinds(async (kind) => ending(await (await target(kind)).call('later')))).toEqual(
          await forKinds(() => 'succeeded'),
        );
      } finally {
        await Promise.all(servers.map(({ command }) => command.stop('SIGKILL')));
        relay.close();
        await Promise.all([primary.crash(), standby?.crash()]);
      }
    },
    150_000,
  );
});

test('after a promotion, inline calls whose outcome or whose record was lost all have a record that ends', async () => {
  const primary = await ownPostgres();
  const relay = await relayTo(primary.url);
  const server = await startToolgate(relay.url);
  const standby = await standbyOf(primary.url, 'async');
  try {
    const { owner, target } = await prepareKinds(server);
    const [early, plain, keyed] = [await target('plain'), await target('plain'), await target('keyed')];
    const [first, later] = [gate(), gate()];
    early.upstream.handler = first.handler;
    plain.upstream.handler = keyed.upstream.handler = later.handler;
    const endedEarly = early.send('it');
    await until(() => early.sent('it'));
    await standby.catchUp();
    await standby.crash();

    first.open();
    const told = await endedEarly;
    const running = [plain.send('it'), keyed.send('it')];
    await until(() => plain.sent('it') + keyed.sent('it') === 2);
    await primary.crash();
    await standby.restart();
    await standby.promote();
    relay.switchTo(standby.url);
    await until(async () => (await owner.get('/api/invocations')).status === 200);
    later.open();

    const answers = await Promise.all(running);
    const recorded = (id?: string) =>
      until(async () => {
        const { body } = await owner.get(`/api/invocations/${id}`);
        return body.finishedAt && ending(body);
      }, 45_000);
    expect([ending(told), await recorded(told.id)]).toEqual(['succeeded', 'unknown interrupted']);
    expect(await Promise.all(answers.map(({ id }) => recorded(id)))).toEqual(answers.map(ending));
    expect(await owner.record(answers[0].id!)).toMatchObject({ attempts: 1, upstreamStatus: 200 });
    const { problems } = (await owner.post('/api/audit/verify')).body;
    expect(problems.filter(({ kind }) => kind !== 'seal_removed')).toEqual([]);
  } finally {
    await server.command.stop('SIGKILL');
    relay.close();
    await Promise.all([primary.crash(), standby.crash()]);
  }
}, 150_000);
