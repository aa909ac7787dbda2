import { execFile } from 'node:child_process';
import { chmod, chown, mkdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { codeOf, err, limits, messageOf, ok, shorten, type Result } from '#kernel';
import { anotherUser, userOf } from './another-user.js';
import { bubblewrap } from './bubblewrap.js';
import { findNeeds } from './find-needs.js';
import type { Guarded, Launcher, StdioServer } from './launch.js';
import { statOf } from './paths.js';
import { environmentOf, type Sandbox, type Setting } from './sandbox.js';

const optOut = `set "sandbox": false in its entry in TOOLGATE_STDIO_FILE, which lets it read the gateway's secrets`;

/** How to start a server so that it cannot read the gateway's secrets. The failure is why not, and what to do. */
export async function confine(
  name: string,
  server: StdioServer,
  guarded: Guarded,
): Promise<Result<Launcher, string>> {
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

  const uid = process.getuid?.() === 0 ? userOf(name) : undefined;
  const cache = await makeCache(guarded.cacheDir(), name, uid).catch(() => undefined);
  const setting = { server, needs, guarded, uid, cache };
  const wrapped = bubblewrap(setting);
  const first = wrapped.ok ? await tryOut(wrapped.value, setting) : wrapped;
  if (first.ok) return first.value;
  if (!uid)
    return err(
      `it cannot be confined: ${first.error}. Install bubblewrap and allow user namespaces, or start Toolgate as root (in Docker, with --user root), or ${optOut}`,
    );
  const second = await tryOut(anotherUser(setting), setting);
  if (second.ok) return second.value;
  return err(
    `it cannot be confined: ${first.error}, and it cannot run as another user (${second.error}). Give Toolgate a writable temporary folder and the capabilities CHOWN, SETUID and SETGID, or ${optOut}`,
  );
}

async function makeCache(cacheDir: string, name: string, uid: number | undefined): Promise<string> {
  const folder = join(cacheDir, 'stdio', name);
  await mkdir(folder, { recursive: true });
  await chmod(folder, 0o700);
  if (uid) {
    await chown(folder, uid, uid);
    // Whatever the umask, that user must get through to it.
    for (const parent of [cacheDir, join(cacheDir, 'stdio')]) await chmod(parent, 0o755);
  }
  return folder;
}

/** Prints a letter for each path: w to write, r to read, or n. Whoever can enter a folder can read files in it. */
const accessScript = `for p; do
  if [ -d "$p" ]; then [ -x "$p" ]; else [ -r "$p" ]; fi || { printf n; continue; }
  [ -w "$p" ] && printf w || printf r
done`;

/** Asks a shell in the sandbox what it can read. Fails where the sandbox does not work here at all. */
async function tryOut(
  sandbox: Sandbox,
  { server, needs }: Setting,
): Promise<Result<Result<Launcher, string>, string>> {
  const { how, toDeny, toWatch } = sandbox;
  const stamp = (): string =>
    toWatch()
      .map(statOf)
      .map((stat) => `${stat?.ino} ${stat?.mode}`)
      .join();
  const before = stamp();
  const wanted = [...needs.named, ...(needs.cwd ? [needs.cwd] : [])];
  let answers: string;
  try {
    const { command, args, scratch, ...options } = sandbox.launch('/bin/sh', [
      ...['-c', accessScript, 'sh'],
      ...wanted,
      ...toDeny,
    ]);
    const run = async (): Promise<{ stdout: string }> =>
      promisify(execFile)(command, args, { ...options, timeout: limits.handshakeMsMax });
    answers = (await run().finally(() => scratch && rm(scratch, { recursive: true }))).stdout;
  } catch (error) {
    const { stderr = '' } = error as { stderr?: string };
    return err(shorten(stderr.trim().replace(/\.$/, '') || (codeOf(error) ?? messageOf(error)), 300));
  }

  const open = toDeny.find((_, index) => answers[wanted.length + index] !== 'n');
  if (open)
    return ok(
      err(`it would run ${how}, who can read ${open}. Close that with chmod o-rwx, or install bubblewrap`),
    );
  const closed = wanted.find((_, index) => !/[rw]/.test(answers.charAt(index)));
  if (closed)
    return ok(
      err(
        `it runs ${how}, and cannot read ${closed}. Open that and the folders above it to other users, or name its target if it is a link, or ${optOut}`,
      ),
    );
  return ok(
    ok({
      how,
      readOnly: wanted.filter((path, index) => needs.write.includes(path) && answers[index] === 'r'),
      newLaunch: () => sandbox.launch(needs.program, server.args),
      stillHolds: () => stamp() === before,
    }),
  );
}
