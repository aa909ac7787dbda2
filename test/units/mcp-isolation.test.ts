import { mkdirSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { makeCache } from '../../libs/connectors/src/mcp/sandbox/package-cache.js';
import { planMounts } from '../../libs/connectors/src/mcp/sandbox/plan-mounts.js';
import { McpSessions } from '../../libs/connectors/src/mcp/sessions.js';
import { root, scratchFolder } from '../support/process.js';
import { holds } from '../support/properties.js';

test('whatever an entry names, no mount shows a secret or lets the gateway be changed', () => {
  const top = realpathSync(scratchFolder());
  const at = (path: string) => join(top, path);
  for (const folder of ['a/data/postgres/base', 'a/data/docs', 'a/b', 'cache/stdio'])
    mkdirSync(at(folder), { recursive: true });
  for (const file of ['a/data/secret-key', 'a/data/backup', 'a/b/.env']) writeFileSync(at(file), '');
  symlinkSync(at('a/data'), at('link'));
  const secrets = ['link/secret-key', 'link/postgres', 'a/b/.env'].map(at);
  const guarded = { dataDir: at('link'), cacheDir: () => at('cache'), secrets: () => secrets };
  const places = ['.', 'a', 'a/b', 'a/b/.env', 'a/data', 'a/data/docs', 'a/b/../data/secret-key', 'cache'];
  const some = fc.subarray([
    ...[...places, 'link', 'link/postgres/base'].map(at),
    '/',
    root,
    join(root, '..'),
  ]);

  holds(
    fc.property(some, some, (read, write) => {
      const { mounts } = planMounts({ read, write }, guarded);
      // As the kernel has it: the last mount over a path decides.
      const accessTo = (path: string) =>
        mounts.findLast(([point]) => `${path}/`.startsWith(join(point, '/')))?.[1] ?? 'hide';
      for (const path of [
        'a/data/secret-key',
        'a/data/backup',
        'a/data/postgres/base',
        'a/b/.env',
        'cache/stdio',
      ])
        expect([path, accessTo(at(path))]).toEqual([path, expect.stringMatching(/hide|private/)]);
      expect(accessTo(realpathSync(join(root, 'dist')))).not.toBe('write');
      if (write.includes(at('a/data/docs'))) expect(accessTo(at('a/data/docs'))).toBe('write');
    }),
    200,
  );
});

test('two installations share no package cache', () => {
  const top = scratchFolder();
  const server = { command: 'npx', args: ['some-server'] };
  const cacheOf = (dataDir: string) =>
    makeCache({ name: 'same', server, guarded: { dataDir, cacheDir: () => top } } as any, undefined);
  expect(cacheOf('/srv/a')).toContain(top);
  expect(new Set(['/srv/a', '/srv/a', '/srv/b'].map(cacheOf)).size).toBe(2);
});

test('in any order of calls and changes, callers share no child, there are at most 16, and none ends in use or is hoarded', () => {
  const step = fc.oneof(
    { weight: 12, arbitrary: fc.record({ call: fc.nat(40) }) },
    { weight: 6, arbitrary: fc.record({ end: fc.nat() }) },
    fc.constant({ change: true }),
  );
  holds(
    fc.property(fc.array(step, { maxLength: 150, size: 'max' }), (steps: any[]) => {
      let revision = 1;
      const sessions = new McpSessions((owner) => owner.revision === revision);
      const [links, held]: any[][] = [[], []];
      const alive = () => links.filter(({ holdsSession }) => holdsSession);
      const newLink = (caller: string): any => ({
        caller,
        revision,
        close() {
          this.holdsSession = false;
        },
      });
      for (const { call, end, change } of steps) {
        if (change) revision++;
        else if (end !== undefined) held.splice(end % held.length, 1)[0]?.release();
        else {
          const [owner, caller] = [{ name: 'up', stdioName: 's', shared: false, revision }, String(call)];
          const principal = call < 20 ? `app${call % 2}` : caller;
          const newOwn = () => Object.assign(newLink(caller), { principal });
          const session: any = sessions.hold(owner, { principal, endUser: caller }, newOwn);
          if (session) {
            expect([session.link.caller, session.link.revision]).toEqual([caller, revision]);
            if (!session.link.holdsSession) links.push(Object.assign(session.link, { holdsSession: true }));
            held.push(session);
          } else {
            const heldBy = (name: string) => alive().filter((link) => link.principal === name).length;
            const idle = alive().filter((link) => !held.some((each) => each.link === link));
            expect(alive()).toHaveLength(16);
            if (heldBy(principal) === 0)
              expect(idle.filter((link) => heldBy(link.principal) > 1)).toEqual([]);
          }
        }
        expect([alive().length <= 16, held.every(({ link }) => link.holdsSession)]).toEqual([true, true]);
      }
    }),
    100,
  );
});
