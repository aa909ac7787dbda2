import { execFile } from 'node:child_process';
import { rm } from 'node:fs/promises';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import { codeOf, err, limits, messageOf, ok, shorten, type Result } from '#kernel';
import { say } from '../../sentences.js';
import { anotherUser, userOf } from './another-user.js';
import { bubblewrap } from './bubblewrap.js';
import { expandHome, findNeeds } from './find-needs.js';
import type { Guarded, Launch, Launcher, StdioServer } from './launch.js';
import { fetchesPackages } from './package-cache.js';
import { statOf } from './paths.js';
import { environmentOf, type Sandbox, type Setting } from './sandbox.js';

const optOut = say('sandbox_opt_out').message;

/** How to start a server so that it cannot read the gateway's secrets. The failure is why not, and what to do. */
export async function confine(
  name: string,
  entry: StdioServer,
  guarded: Guarded,
): Promise<Result<Launcher, string>> {
  const server = entry.sandbox ? expandHome(entry) : entry;
  const env = environmentOf(server);
  const needs = findNeeds(server, env.PATH ?? '/usr/bin:/bin', guarded.dataDir);
  if (!needs) return err(say('process_not_started', { code: 'ENOENT' }).message);
  if (!server.sandbox)
    return ok({
      how: 'without a sandbox',
      readOnly: [],
      newLaunch: () => ({ ...server, env }),
      stillHolds: () => true,
    });
  if (process.platform !== 'linux') return err(say('sandbox_needs_linux', { optOut }).message);
  const tarball = fetchesPackages(server) && needs.named.find((path) => path.endsWith('.tgz'));
  if (tarball) return err(say('npx_reinstalls', { tarball }).message);

  const uid = process.getuid?.() === 0 ? userOf(name) : undefined;
  const setting = { name, server, needs, guarded, uid };
  const wrapped = bubblewrap(setting);
  const first = wrapped.ok ? await tryOut(wrapped.value, setting) : wrapped;
  if (first.ok) return first.value;
  if (!uid) return err(say('sandbox_unavailable', { cause: first.error, optOut }).message);
  const second = await tryOut(anotherUser(setting, uid), setting);
  if (second.ok) return second.value;
  return err(say('no_sandbox_or_user', { cause: first.error, userCause: second.error, optOut }).message);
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
  if (open) return ok(err(say('sandbox_leaks', { how, path: open }).message));
  const closed = wanted.find((path) => !/[rw]/.test(accessTo(path)));
  if (closed) return ok(err(say('sandbox_cannot_read', { how, path: closed, optOut }).message));
  const loose = needs.loose.find((path) => !sandbox.keeps(dirname(path)));
  if (loose)
    return ok(err(say('sandbox_cannot_replace', { how, path: loose, folder: dirname(loose) }).message));
  for (const { path, folder } of needs.toMake) {
    if (sandbox.keeps(folder) && accessTo(folder) === 'w') continue;
    const fix = uid ? say('name_users_folder', { uid }) : say('name_own_folder');
    return ok(err(say('sandbox_cannot_write', { how, folder, path, fix }).message));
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
