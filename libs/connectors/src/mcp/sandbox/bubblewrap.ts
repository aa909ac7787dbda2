import { basename, dirname, join } from 'node:path';
import { err, ok, type Result } from '#kernel';
import { say } from '../../sentences.js';
import { findProgram } from './find-needs.js';
import type { Launch } from './launch.js';
import { makeCache, withCache } from './package-cache.js';
import { realPathOf, statOf } from './paths.js';
import { planMounts, type Access } from './plan-mounts.js';
import type { Sandbox, Setting } from './sandbox.js';

const [home, cacheInside] = ['/run/toolgate/home', '/run/toolgate/cache'];

const findTool = (name: string): string | undefined => findProgram(name, process.env.PATH);

/** A view of the files and a list of processes for each child alone. Root also becomes another user. */
export function bubblewrap(setting: Setting): Result<Sandbox, string> {
  const { needs, guarded, uid } = setting;
  const [bwrap, setpriv] = [findTool('bwrap'), findTool('setpriv')];
  if (!bwrap) return err(say('no_bubblewrap').message);
  if (uid && !setpriv) return err(say('no_setpriv').message);
  const becomeUser =
    uid && setpriv
      ? [setpriv, `--reuid=${uid}`, `--regid=${uid}`, '--clear-groups', '--inh-caps=-all', '--']
      : [];

  const view = planMounts({ ...needs, read: [...needs.read, ...becomeUser.slice(0, 1)] }, guarded);
  const privateFolder = (path: string): string[] => [...(uid ? ['--perms', '1777'] : []), '--tmpfs', path];
  // The folders that bubblewrap makes by itself are closed to other users.
  const parentOf = (path: string): string[] => ['--dir', dirname(path)];
  const isFolder = (path: string): boolean => statOf(path)?.isDirectory() ?? false;
  const mount: Record<Access, (path: string) => string[]> = {
    read: (path) => ['--ro-bind', path, path],
    write: (path) => ['--bind', path, path],
    hide: (path) => (isFolder(path) ? ['--tmpfs', path] : ['--ro-bind', '/dev/null', path]),
    private: privateFolder,
  };
  // A write there must fail, rather than seem to work and be lost.
  const emptyFolders = [
    ...(view.shows('/') ? [] : ['/']),
    ...view.mounts.flatMap(([path, access]) => (access === 'hide' && isFolder(path) ? path : [])),
  ];
  const cwd = (needs.cwd && realPathOf(needs.cwd)) ?? home;
  const cache = makeCache(setting, uid);
  const options = (installs?: boolean): string[] => [
    ...['--unshare-pid', '--unshare-ipc'],
    ...view.mounts.flatMap(([path, access]) => [...parentOf(path), ...mount[access](path)]),
    ...view.links.flatMap(([path, target]) => [...parentOf(path), '--symlink', target, path]),
    ...['--proc', '/proc', '--dev', '/dev', ...privateFolder('/dev/shm'), ...privateFolder(home)],
    ...(cache ? [installs ? '--bind' : '--ro-bind', cache, cacheInside] : []),
    ...['--dir', cwd, '--chdir', cwd],
    ...emptyFolders.flatMap((path) => ['--remount-ro', path]),
  ];
  return ok({
    how: uid ? say('in_bubblewrap_as_user', { uid }).message : say('in_bubblewrap').message,
    toDeny: [],
    // No mount hides a file that was made or replaced after the child started.
    toWatch: () =>
      guarded.secrets().filter((path) => {
        const real = realPathOf(path) ?? join(realPathOf(dirname(path)) ?? '/', basename(path));
        return view.shows(dirname(real));
      }),
    keeps: (folder) => view.accessAt(realPathOf(folder) ?? folder) === 'write',
    launch(command, args, installs): Launch {
      const inner = withCache(setting, { command, args, installs }, { home, cache: cache && cacheInside });
      const all = [...options(installs), '--', ...becomeUser, inner.command, ...inner.args];
      return { command: bwrap, args: all, env: inner.env, cwd: '/' };
    },
    afterInstall: cache ? () => Promise.resolve() : undefined,
  });
}
