import { randomUUID } from 'node:crypto';
import {
  chmodSync,
  chownSync,
  existsSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { createDatabase } from '../support/database.js';
import { Command, scratchFolder } from '../support/process.js';
import {
  gatewayIn,
  hasBubblewrap,
  hasOpenNpx,
  isRoot,
  openFolder,
  ordinaryUser,
  packagedServer,
  pathWithoutNamespaces,
  pidOf,
  stdioFile,
  testServer,
} from '../support/stdio.js';
import { launch, ownerKey, serverEnv, type Client } from '../support/toolgate.js';
import { until } from '../support/until.js';
import { Upstream } from '../support/upstream.js';

const describeIf = (condition: boolean) => (condition ? describe : describe.skip);
const refused = { refused: expect.stringMatching(/^E(ACCES|NOENT|ROFS|BUSY|PERM)$/) };

/** A gateway's working folder, with its data, its settings and some documents. */
function installation(ordinary: boolean) {
  const top = openFolder(scratchFolder(), '.', 0o777);
  const work = openFolder(top, 'work', 0o777);
  const [docs, home] = [openFolder(top, 'docs', 0o777), openFolder(top, 'home', 0o777)];
  const [data, file, dotEnv] = ['var/data', 'servers.json', '.env'].map((name) => join(work, name));
  openFolder(work, 'var', 0o777);
  writeFileSync(join(docs, 'note.txt'), 'for everyone');
  writeFileSync(dotEnv, `TOOLGATE_OWNER_KEY=${ownerKey}`);
  writeFileSync(join(home, '.pgpass'), 'a-password', { mode: 0o600 });
  if (ordinary && isRoot) chownSync(join(home, '.pgpass'), ordinaryUser.uid, ordinaryUser.gid);
  const envFiles = ['base', 'secrets', 'local'].map((name) => join(work, name));
  for (const path of envFiles) {
    writeFileSync(path, 'NOTE=a-secret', { mode: 0o600 });
    if (ordinary && isRoot) chownSync(path, ordinaryUser.uid, ordinaryUser.gid);
  }
  const program = gatewayIn(work, ordinary, '--env-file=base --env-file=secrets --env-file local');
  const env = {
    HOME: home,
    XDG_CACHE_HOME: undefined,
    TOOLGATE_DATA_DIR: data,
    TOOLGATE_STDIO_FILE: file,
    TOOLGATE_OWNER_KEY: ownerKey,
    TOOLGATE_PORT: '0',
    TOOLGATE_ADMIN_PORT: '0',
  };
  return { top, work, docs, home, data, file, dotEnv, envFiles, env, program };
}

async function doctor(env: Record<string, string | undefined>, program: [string, string]) {
  const { stdout } = await new Command(['doctor', '--json'], env, '', program).exited;
  return Object.fromEntries(
    JSON.parse(stdout).findings.map(({ subject, level, message }) => [subject, `${level}: ${message}`]),
  );
}

async function importAll(owner: Client, names: string[]) {
  await owner.apply({ upstreams: names.map((name) => ({ name, kind: 'mcp', url: `stdio:${name}` })) });
  return Promise.all(names.map(async (name) => (await owner.post(`/api/upstreams/${name}/import`)).body));
}

const ways = [
  { way: 'root with bubblewrap', runs: isRoot && hasBubblewrap, ordinary: false, wrapped: true },
  { way: 'root without bubblewrap', runs: isRoot, ordinary: false, wrapped: false },
  { way: 'an ordinary user with bubblewrap', runs: hasBubblewrap, ordinary: true, wrapped: true },
];

for (const { way, runs, ordinary, wrapped } of ways)
  describeIf(runs)(`under ${way}`, () => {
    let place: ReturnType<typeof installation>;
    let server: Awaited<ReturnType<typeof launch>>;
    let env: Record<string, string | undefined>;
    let packaged: Awaited<ReturnType<typeof packagedServer>>;
    let [alice, bob] = [] as Client[];
    const ask = async (tool: string, args = {}, caller = alice) => {
      const { body } = await caller.invoke(tool, args);
      return body.result ?? body;
    };

    beforeAll(async () => {
      place = installation(ordinary);
      const { top, docs, file, dotEnv, data, home } = place;
      symlinkSync(docs, join(home, 'link'));
      symlinkSync(data, join(docs, 'way-in'));
      packaged = await packagedServer();
      stdioFile(
        {
          packaged: packaged.entry,
          narrow: testServer(['--root=~/link'], { env: { NOTE: 'only-for-narrow' } }),
          // It is given the folder that holds everything else.
          wide: testServer([top]),
          relative: testServer(['../docs/new.db']),
        },
        file,
      );
      if (!wrapped) for (const secret of [file, dotEnv]) chmodSync(secret, 0o600);
      env = { ...place.env, ...(!wrapped && { PATH: pathWithoutNamespaces() }) };
      // Another user may not reach the Postgres programs that this one found.
      if (ordinary && isRoot) {
        Object.assign(env, serverEnv(await createDatabase()));
        openFolder(data, 'postgres/data');
        for (const name of ['secret-key', 'postgres-password', 'postgres/data/PG_VERSION'])
          writeFileSync(join(data, name), 'a secret');
      } else if (ordinary)
        env.XDG_CACHE_HOME = process.env.XDG_CACHE_HOME ?? join(process.env.HOME!, '.cache');
      server = await launch(env, [], place.program);
      for (const report of await importAll(server.owner, ['narrow', 'wide', 'relative']))
        if (report.error) throw new Error(report.error.message);
      alice = await server.owner.withRules('alice', [{ decision: 'allow', tools: ['*'] }]);
      bob = await server.owner.principal('bob', ['alice']);
    });

    test('a child has the folders that its entry names, a home and the network', async () => {
      const link = join(place.home, 'link');
      expect(await ask('narrow_read', { path: join(link, 'note.txt') })).toEqual({ text: 'for everyone' });
      await ask('narrow_write', { path: join(link, 'made.txt') });
      await ask('relative_write', { path: '../docs/new.db' });
      for (const name of ['made.txt', 'new.db'])
        expect(readFileSync(join(place.docs, name), 'utf8')).toBe('written');

      const { env: own } = await ask('narrow_about');
      for (const folder of [own.HOME, own.TMPDIR ?? '/tmp'])
        expect(await ask('narrow_write', { path: join(folder, 'mine') })).toEqual({});
      expect(JSON.stringify(own)).not.toContain('TOOLGATE');
      const site = await Upstream.start();
      expect(await ask('narrow_fetch', { url: site.url }).finally(() => site.close())).toEqual({
        status: 200,
      });
    });

    test.each(['narrow', 'wide'])("the %s child reads none of the gateway's secrets", async (name) => {
      const { data, file, dotEnv, docs, home } = place;
      const pidFile = join(data, 'postgres/data/postmaster.pid');
      const pids = [
        server.command.child.pid,
        ...(existsSync(pidFile) ? [parseInt(readFileSync(pidFile, 'utf8'))] : []),
      ];
      const paths = [
        ...['secret-key', 'postgres-password', 'postgres/data/PG_VERSION'].map((own) => join(data, own)),
        join(docs, 'way-in/secret-key'),
        join(home, '.pgpass'),
        file,
        dotEnv,
        ...place.envFiles,
        ...pids.flatMap((pid) => [`/proc/${pid}/environ`, `/proc/${pid}/root${data}/secret-key`]),
      ];
      for (const path of paths) {
        if (!path.includes('/root/')) expect([path, existsSync(path)]).toEqual([path, true]);
        expect([path, await ask(`${name}_read`, { path })]).toEqual([path, refused]);
      }
      expect(await ask(`${name}_write`, { path: file })).toEqual(refused);
    });

    test("a child reads nothing of another caller's, or of another server's", async () => {
      const { self, env: own } = await ask('narrow_about');
      const [environ, kept] = [`/proc/${pidOf(self)}/environ`, join(own.HOME, 'kept')];
      expect(await ask('narrow_write', { path: kept })).toEqual({});
      expect(existsSync(environ)).toBe(true);
      for (const path of [environ, kept]) {
        expect(await ask('narrow_read', { path }, bob)).toEqual(refused);
        expect(await ask('wide_read', { path })).toEqual(refused);
      }
    });

    if (hasOpenNpx)
      test('a package is downloaded once, and no caller can leave anything in it or in the cache', async () => {
        expect((await importAll(server.owner, ['packaged']))[0].error).toBeUndefined();
        const asked = packaged.requests.length;
        const { script, env: own } = await ask('packaged_about');
        for (const path of [script, join(dirname(script), 'memory.jsonl'), join(script, '../../../left')])
          expect([path, await ask('packaged_write', { path })]).toEqual([path, refused]);
        expect(await ask('packaged_write', { path: join(own.npm_config_cache, 'left') })).toEqual({});
        const { env: other } = await ask('packaged_about', {}, bob);
        expect(await ask('packaged_read', { path: join(other.npm_config_cache, 'left') }, bob)).toEqual(
          refused,
        );
        expect(packaged.requests.slice(asked)).toEqual([]);
      }, 120_000);

    test('a child has no privileges, and under root a user that no account has', async () => {
      const { text } = await ask('narrow_read', { path: '/proc/self/status' });
      expect(text).toMatch(/^CapPrm:\s+0+$/m);
      if (ordinary) return;
      expect(text).toMatch(/^Groups:\s*$/m);
      const uids = [(await ask('narrow_about')).uid, (await ask('wide_about')).uid];
      expect(uids[0]).not.toBe(uids[1]);
      for (const uid of uids) expect(readFileSync('/etc/passwd', 'utf8')).not.toContain(`:x:${uid}:`);
    });

    if (wrapped) {
      test('a child sees no folder that its entry does not name', async () => {
        writeFileSync(join(place.work, 'notes'), 'of the operator');
        expect(await ask('wide_read', { path: join(place.work, 'notes') })).toEqual({
          text: 'of the operator',
        });
        expect(await ask('narrow_read', { path: join(place.work, 'notes') })).toEqual(refused);
      });

      test('a link in a folder that a child can write gives the next child nothing', async () => {
        const [named, target] = [join(place.docs, 'new.db'), openFolder(place.top, 'private')];
        writeFileSync(join(target, 'diary'), 'of the operator');
        rmSync(named, { force: true });
        expect(await ask('relative_link', { path: named, to: target })).toEqual({});
        expect((await ask('relative_read', { path: join(target, 'diary') }, bob)).error.message).toContain(
          `cannot read ${named}`,
        );
      });

      test('a child cannot move a secret to where the next child would see it', async () => {
        for (const path of [place.work, join(place.work, 'var'), place.data, place.dotEnv])
          expect(await ask('wide_move', { path, to: `${path}-moved` })).toEqual(refused);
      });
    }

    test('a secret that is made or replaced while a child runs stays hidden', async () => {
      const [draft, later] = [join(place.work, 'draft'), join(place.work, '.env.local')];
      for (const path of [place.dotEnv, later]) {
        await until(async () => (await ask('wide_about')).self);
        writeFileSync(draft, 'a-new-secret');
        renameSync(draft, path);
        const answer = await until(async () => {
          const got = await ask('wide_read', { path });
          return !/started again in/.test(got.error?.message) && got;
        });
        expect(answer).toMatchObject(
          wrapped
            ? refused
            : { error: { message: expect.stringContaining(`${path}. Close that with chmod`) } },
        );
        chmodSync(path, 0o600);
      }
    });

    test('doctor says how each server runs', async () => {
      expect((await doctor(env, place.program))['Stdio server narrow']).toMatch(
        new RegExp(`^ok: It runs ${wrapped ? 'in bubblewrap' : ''}${ordinary ? '\\.' : '.*as user \\d+'}`),
      );
    });

    test('a child and its home end with a gateway that is killed', async () => {
      const { self, env: own } = await ask('narrow_about');
      expect(pidOf(self)).toBeDefined();
      await server.command.stop('SIGKILL');
      await until(() => !pidOf(self) && !existsSync(own.HOME));
      // The next start takes over the private Postgres that was left running, and stops it.
      if (!env.DATABASE_URL) await (await launch(env, [], place.program)).command.stop();
    });
  });

describeIf(hasBubblewrap)('a file that a server could not keep', () => {
  test('refuses the server at its start and in doctor, with the path and what to do', async () => {
    const place = installation(true);
    const paths = {
      temporary: join('/tmp', `toolgate-${randomUUID()}.jsonl`),
      nested: join(place.docs, 'not/yet/memory.jsonl'),
      loose: join(place.home, 'memory.jsonl'),
    };
    const settings = join(place.home, 'settings.json');
    writeFileSync(paths.loose, '');
    writeFileSync(settings, '{}', { mode: 0o444 });
    const entries = Object.entries(paths).map(([name, FILE]) => [name, testServer([], { env: { FILE } })]);
    const fine = testServer([settings, '--endpoint=/mcp', join(place.docs, 'new.db')]);
    const tarball = join(place.docs, 'server.tgz');
    writeFileSync(tarball, '');
    const packed = { command: 'npx', args: ['-y', tarball] };
    stdioFile({ ...Object.fromEntries(entries), fine, packed }, place.file);
    const env = { ...place.env, ...serverEnv(await createDatabase()) };
    const { owner } = await launch(env, [], place.program);
    const findings = await doctor(env, place.program);
    for (const [name, path] of Object.entries(paths)) {
      const reason = `${path}.* a folder of its own`;
      expect(findings[`Stdio server ${name}`]).toMatch(new RegExp(`^fail: .*${reason}`));
      expect((await importAll(owner, [name]))[0].error.message).toMatch(new RegExp(reason));
    }
    expect(findings['Stdio server packed']).toMatch(new RegExp(`^fail: .*${tarball}.*npm install`));
    expect(findings['Stdio server fine']).toMatch(/^ok: /);
  });
});

describeIf(!isRoot || hasBubblewrap)('where nothing can confine a child', () => {
  test('it is refused with the ways out, unless its entry opts out', async () => {
    const place = installation(true);
    stdioFile({ plain: testServer(), trusted: testServer([], { sandbox: false }) }, place.file);
    const env = { ...place.env, ...serverEnv(await createDatabase()), PATH: pathWithoutNamespaces() };
    const { owner, command } = await launch(env, [], place.program);
    const [plain, trusted] = await importAll(owner, ['plain', 'trusted']);
    const reason = /cannot be confined: bwrap: No permissions.*Install bubblewrap.*as root.*"sandbox": false/;
    expect(plain.error.message).toMatch(reason);
    expect(trusted.tools).not.toHaveLength(0);
    expect(command.logs.filter(({ msg }) => msg === 'stdio_started')).toMatchObject([{ server: 'trusted' }]);
    expect(await doctor(env, place.program)).toMatchObject({
      'Stdio server plain': expect.stringMatching(new RegExp(`^fail: .*${reason.source}`)),
      'Stdio server trusted': expect.stringMatching(/^warn: /),
    });
  });
});

describeIf(isRoot)("under root, a new file in a folder of root's", () => {
  test.each([{}, { PATH: pathWithoutNamespaces() }])(
    'is refused, with the user to give it to',
    async (more) => {
      const place = installation(false);
      const folder = openFolder(place.top, 'state');
      chmodSync(stdioFile({ memory: testServer([join(folder, 'memory.jsonl')]) }, place.file), 0o600);
      chmodSync(place.dotEnv, 0o600);
      expect((await doctor({ ...place.env, ...more }, place.program))['Stdio server memory']).toMatch(
        new RegExp(`^fail: .*cannot write ${folder},.*chown \\d+`),
      );
    },
  );
});

describeIf(isRoot)('under root, a server in a folder that others cannot enter', () => {
  async function verdict(more: object) {
    const place = installation(false);
    const script = join(openFolder(scratchFolder(), 'tool'), 'server.mjs');
    writeFileSync(script, '');
    chmodSync(stdioFile({ closed: testServer([script, dirname(script)]) }, place.file), 0o600);
    chmodSync(place.dotEnv, 0o600);
    return [script, (await doctor({ ...place.env, ...more }, place.program))['Stdio server closed']];
  }

  test('is refused without bubblewrap, naming the path', async () => {
    const [script, said] = await verdict({ PATH: pathWithoutNamespaces() });
    expect(said).toContain(`cannot read ${script}. Open that and the folders above it to other users`);
  });

  if (hasBubblewrap)
    test('is within reach with it, and doctor names what it cannot write', async () =>
      expect((await verdict({}))[1]).toMatch(/^ok: .*cannot write .*tool\.$/));
});
