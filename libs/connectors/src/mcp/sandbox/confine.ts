import { execFile } from 'node:child_process';
import { rm } from 'node:fs/promises';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import { codeOf, err, limits, messageOf, ok, shorten, type Result } from '#kernel';
import { anotherUser, userOf } from './another-user.js';
import { bubblewrap } from './bubblewrap.js';
import { expandHome, findNeeds } from './find-needs.js';
import type { Guarded, Launch, Launcher, StdioServer } from './launch.js';
import { fetchesPackages } from './package-cache.js';
import { statOf } from './paths.js';
import { environmentOf, type Sandbox, type Setting } from './sandbox.js';

const optOut = `set "sandbox": false in its entry in TOOLGATE_STDIO_FILE, which lets it read the gateway's secrets`;

/** How to start a server so that it cannot read the gateway's secrets. The failure is why not, and what to do. */
export async function confine(
  name: string,
  entry: StdioServer,
  guarded: Guarded,
): Promise<Result<Launcher, string>> {
  const server = entry.sandbox ? expandHome(entry) : entry;
  const env = environmentOf(server);
  const needs = findNeeds(server, env.PATH ?? '/usr/bin:/bin', guarded.dataDir);
  if (!needs) return err('it could not be started (ENOENT)');
  if (!server.sandbox)
    return ok({
      how: 'without a sandbox',
      readOnly: [],
      newLaunch: () => ({ ...server, env }),
      stillHolds: () => true,
    });
  if (process.platform !== 'linux')
    return err(`it can be confined only on Linux. To start it all the same, ${optOut}`);
  const tarball = fetchesPackages(server) && needs.named.find((path) => path.endsWith('.tgz'));
  if (tarball)
    return err(
      `npx installs ${tarball} again at every start, and a child cannot write the package cache. Install it with npm install, and name the installed program`,
    );

  const uid = process.getuid?.() === 0 ? userOf(name) : undefined;
  const setting = { name, server, needs, guarded, uid };
  const wrapped = bubblewrap(setting);
  const first = wrapped.ok ? await tryOut(wrapped.value, setting) : wrapped;
  if (first.ok) return first.value;
  if (!uid)
    return err(
      `it cannot be confined: ${first.error}. Install bubblewrap and allow user namespaces, or start Toolgate as root (in Docker, with --user root), or ${optOut}`,
    );
  const second = await tryOut(anotherUser(setting, uid), setting);
  if (second.ok) return second.value;
  return err(
    `it cannot be confined: ${first.error}, and it cannot run as another user (${second.error}). Give Toolgate a writable temporary folder and the capabilities CHOWN, SETUID and SETGID, or ${optOut}`,
  );
}

/** Prints a letter for each path: w to write, r to read, or n. Whoever can enter a folder can read files in it. */
const accessScript = `for p; do
  if [ -d "$p" ]; then [ -x "$p" ]; else [ -r "$p" ]; fi || { printf n; continue; }
  [ -w "$p" ] && printf w || printf r
done`;

/** Asks a shell in the sandbox what it can read. Fails where the sandbox does not work here at all. */
async function tryOut(
  sandbox: Sandbox,
  { server, needs, uid }: Setting,
): Promise<Result<Result<Launcher, string>, string>> {
  const { how, toDeny, toWatch, afterInstall } = sandbox;
  const stamp = (): string =>
    toWatch()
      .map(statOf)
      .map((stat) => `${stat?.ino} ${stat?.mode}`)
      .join();
  const before = stamp();
  const wanted = [...needs.named, ...(needs.cwd ? [needs.cwd] : [])];
  const paths = [...wanted, ...toDeny, ...needs.write, ...needs.toMake.map(({ folder }) => folder)];
  let answers: string;
  try {
    const { command, args, scratch, ...options } = sandbox.launch('/bin/sh', [
      ...['-c', accessScript, 'sh'],
      ...paths,
    ]);
    const run = async (): Promise<{ stdout: string }> =>
      promisify(execFile)(command, args, { ...options, timeout: limits.handshakeMsMax });
    answers = (await run().finally(() => scratch && rm(scratch, { recursive: true }))).stdout;
  } catch (error) {
    const { stderr = '' } = error as { stderr?: string };
    return err(shorten(stderr.trim().replace(/\.$/, '') || (codeOf(error) ?? messageOf(error)), 300));
  }

  const accessTo = (path: string): string => answers.charAt(paths.indexOf(path));
  const open = toDeny.find((path) => accessTo(path) !== 'n');
  if (open)
    return ok(
      err(`it would run ${how}, who can read ${open}. Close that with chmod o-rwx, or install bubblewrap`),
    );
  const closed = wanted.find((path) => !/[rw]/.test(accessTo(path)));
  if (closed)
    return ok(
      err(
        `it runs ${how}, and cannot read ${closed}. Open that and the folders above it to other users, or name its target if it is a link, or ${optOut}`,
      ),
    );
  const loose = needs.loose.find((path) => !sandbox.keeps(dirname(path)));
  if (loose)
    return ok(
      err(
        `it runs ${how}, and could not replace ${loose}, since it is not given all of ${dirname(loose)}. Move the file into a folder of its own, or chmod a-w it if the server only reads it`,
      ),
    );
  for (const { path, folder } of needs.toMake) {
    if (sandbox.keeps(folder) && accessTo(folder) === 'w') continue;
    const fix = `Name a path in a folder of its own, which exists and which ${uid ? `user ${uid} can write (chown ${uid})` : 'it can write'}`;
    return ok(
      err(`it runs ${how}, and cannot write ${folder}, so it could not make or keep ${path}. ${fix}`),
    );
  }

  const launcher: Launcher = {
    how,
    readOnly: [...new Set(needs.write)].filter((path) => accessTo(path) === 'r'),
    newLaunch: () => sandbox.launch(needs.program, server.args),
    stillHolds: () => stamp() === before,
  };
  const newLaunch = (): Launch => sandbox.launch(needs.program, server.args, true);
  return ok(ok({ ...launcher, installer: afterInstall && { ...launcher, newLaunch, finish: afterInstall } }));
}
