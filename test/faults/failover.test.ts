import { ending, forKinds, prepareKinds } from '../support/kinds.js';
import { ownPostgres, standbyOf } from '../support/postgres.js';
import { relayTo } from '../support/relay.js';
import { startToolgate } from '../support/toolgate.js';
import { until } from '../support/until.js';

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
