import { readdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { packageFile } from '#platform';
import type { Needs } from './find-needs.js';
import type { Guarded } from './launch.js';
import { ancestorsOf, isWithin, realPathOf, statOf } from './paths.js';

/** `hide` puts nothing in a path's place, and `private` an empty folder that the child can write. */
export type Access = 'read' | 'write' | 'hide' | 'private';

/** The files as a child sees them. A path has the access of the nearest mount above it, and with none is hidden. */
export interface View {
  /** By real path, parents first. */
  readonly mounts: readonly (readonly [string, Access])[];
  readonly links: readonly (readonly [path: string, target: string])[];
  shows(path: string): boolean;
  accessAt(path: string): Access;
}

const system = ['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64', '/etc', '/opt', '/nix', '/sys'];
/** Often a link into /run. */
const resolver = '/etc/resolv.conf';
/** The sandbox has its own. */
const isVirtual = (path: string): boolean => isWithin(path, '/proc') || isWithin(path, '/dev');

const realPathsOf = (paths: readonly string[]): string[] => paths.flatMap((path) => realPathOf(path) ?? []);

/** Shell history, .pgpass, .ssh, and files that run at the next login. */
function dotFilesOfHome(): string[] {
  try {
    return readdirSync(homedir()).flatMap((name) => (name.startsWith('.') ? join(homedir(), name) : []));
  } catch {
    return [];
  }
}

export function planMounts(needs: Pick<Needs, 'read' | 'write'>, guarded: Guarded): View {
  const secrets = realPathsOf(guarded.secrets());
  const planned = new Map<string, Access>();
  const plan = (paths: readonly string[], access: Access): void => {
    for (const path of realPathsOf(paths.filter((given) => !isVirtual(given)))) {
      if (!isVirtual(path) && !secrets.some((secret) => isWithin(path, secret))) planned.set(path, access);
    }
  };
  const accessAbove = (path: string): Access =>
    ancestorsOf(path).flatMap((folder) => planned.get(folder) ?? [])[0] ?? 'hide';
  const accessAt = (path: string): Access => planned.get(path) ?? accessAbove(path);
  const isShown = (path: string): boolean => ['read', 'write'].includes(accessAt(path));

  // For one path, the last word holds. A service's unit can hold its environment.
  const read = [...system, resolver, ...needs.read];
  plan([...dotFilesOfHome(), '/etc/systemd'], 'hide');
  plan(read, 'read');
  plan(needs.write, 'write');
  // A child that could change the gateway's code would have its secrets at the next start.
  const code = realPathsOf([packageFile(''), process.execPath]).flatMap((path) => [
    path,
    ...realPathsOf([path, ...ancestorsOf(path)].map((folder) => join(folder, 'node_modules'))),
  ]);
  const writableCode = code.filter((path) => accessAt(path) === 'write');
  plan(writableCode, 'read');
  const hidden = [...secrets, ...realPathsOf([guarded.dataDir, guarded.cacheDir()])];
  for (const path of hidden) planned.set(path, 'hide');
  if (!isShown('/tmp')) planned.set('/tmp', 'private');
  // It has the sockets of Docker, Postgres and the user's own systemd.
  planned.set('/run', 'private');

  // A mount point cannot be renamed. Otherwise one child could move a secret to where the next is shown it.
  const pinned = new Set(
    [...hidden, ...writableCode].flatMap(ancestorsOf).filter((folder) => accessAt(folder) === 'write'),
  );
  for (const folder of pinned) planned.set(folder, 'write');
  const isNeeded = ([path, access]: [string, Access]): boolean =>
    pinned.has(path) ||
    (access === 'hide' ? ['read', 'write'].includes(accessAbove(path)) : access !== accessAbove(path));

  const links = [...new Set([...read, ...needs.write])].flatMap((path) => {
    const target = statOf(path) && realPathOf(path);
    return target && !isVirtual(path) && !isShown(path) && isShown(target) ? [[path, target] as const] : [];
  });
  return {
    mounts: [...planned].filter(isNeeded).sort(([a], [b]) => a.length - b.length),
    links: links.filter(([path]) => !links.some(([other]) => other !== path && isWithin(path, other))),
    shows: isShown,
    accessAt: (path) => (isVirtual(path) ? 'private' : accessAt(path)),
  };
}
