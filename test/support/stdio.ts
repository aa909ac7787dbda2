import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, copyFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { dirname, join } from 'node:path';
import { root, scratchFolder } from './process.js';

export const isRoot = process.getuid!() === 0;

/** One that every user can enter, wherever the checkout lies. */
export function openFolder(parent = scratchFolder(), name = '.', mode = 0o755) {
  const folder = join(parent, name);
  mkdirSync(folder, { recursive: true });
  chmodSync(folder, mode);
  return folder;
}

function openCopy(file: string, name: string) {
  const copy = join(openFolder(), name);
  copyFileSync(file, copy);
  chmodSync(copy, 0o755);
  return copy;
}

/** No account has it, so no file or process of the machine's is its own. */
export const ordinaryUser = { uid: 54_321, gid: 54_321 };

const runsForOthers = () => spawnSync(process.execPath, ['-v'], { ...ordinaryUser, cwd: '/' }).status === 0;

export const openNode = !isRoot || runsForOthers() ? process.execPath : openCopy(process.execPath, 'node');
const script = openCopy(join(root, 'test/support/stdio-server.mjs'), 'server.mjs');

/** An entry for stdio-server.mjs, whose arguments only name what it is to be given. */
export const testServer = (args: string[] = [], more = {}) => ({
  command: openNode,
  args: [script, ...args],
  ...more,
});

/** Not so where Node lies in root's home. */
export const hasOpenNpx =
  !isRoot ||
  spawnSync('npx', ['-v'], { ...ordinaryUser, cwd: '/', env: { PATH: process.env.PATH, HOME: '/' } })
    .status === 0;

/** An npm registry on loopback whose one package is stdio-server.mjs, and an entry that runs it with npx. */
export async function packagedServer() {
  const folder = openFolder(scratchFolder(), 'package');
  const manifest = { name: 'packaged', version: '1.0.0', bin: { packaged: 'server.mjs' } };
  writeFileSync(join(folder, 'package.json'), JSON.stringify(manifest));
  writeFileSync(join(folder, 'server.mjs'), `#!/usr/bin/env node\n${readFileSync(script, 'utf8')}`);
  const tarball = spawnSync('tar', ['cz', 'package'], { cwd: dirname(folder) }).stdout;
  const requests: string[] = [];
  const registry = createServer(({ url }, response) => {
    requests.push(url!);
    const versions = { '1.0.0': { ...manifest, dist: { tarball: `${address}/packaged.tgz` } } };
    const packument = JSON.stringify({ name: 'packaged', 'dist-tags': { latest: '1.0.0' }, versions });
    response.end({ '/packaged.tgz': tarball, '/packaged': packument }[url!] ?? '{}');
  }).unref();
  await once(registry.listen(0, '127.0.0.1'), 'listening');
  const address = `http://127.0.0.1:${(registry.address() as AddressInfo).port}`;
  return {
    requests,
    entry: { command: 'npx', args: ['-y', 'packaged'], env: { npm_config_registry: address } },
  };
}

export function stdioFile(mcpServers: object, file = join(scratchFolder(), 'servers.json')) {
  writeFileSync(file, JSON.stringify({ mcpServers }));
  return file;
}

/** The pid of a live child, by what its tool `about` calls it. */
export const pidOf = (self: string) =>
  spawnSync('ps', ['-eo', 'pid=,stat=,args='], { encoding: 'utf8' }).stdout.match(
    new RegExp(`^ *(\\d+) +[^Z ]+ +${self}`, 'm'),
  )?.[1];

/**
 * A program that runs the gateway in `cwd`. With `ordinary`, root runs it as another user, who is shown the checkout
 * through mounts that only this process has.
 */
export function gatewayIn(cwd: string, ordinary: boolean, nodeFlags = ''): [string, string] {
  const [folder, app] = [openFolder(), openFolder()];
  const parts = ['bin', 'dist', 'prisma', 'node_modules'].map((name) => openFolder(app, name));
  copyFileSync(join(root, 'package.json'), join(app, 'package.json'));
  const mounts = parts.map((part) => `mount --bind '${part.replace(app, root)}' '${part}'`);
  const { uid, gid } = ordinaryUser;
  const lines =
    ordinary && isRoot
      ? [
          '[ "$1" = inside ] || exec unshare --mount /bin/sh "$0" inside "$@"',
          'shift',
          ...mounts,
          `exec setpriv --reuid=${uid} --regid=${gid} --clear-groups '${openNode}' ${nodeFlags} '${app}/bin/toolgate.js' "$@"`,
        ]
      : [`exec '${process.execPath}' ${nodeFlags} '${root}/bin/toolgate.js' "$@"`];
  writeFileSync(join(folder, 'run'), ['set -e', `cd '${cwd}'`, ...lines].join('\n'));
  return ['/bin/sh', join(folder, 'run')];
}

/** A PATH on which bubblewrap fails as it does in Docker. */
export function pathWithoutNamespaces() {
  const folder = openFolder();
  const says = 'bwrap: No permissions to create new namespace';
  writeFileSync(join(folder, 'bwrap'), `#!/bin/sh\necho '${says}' >&2; exit 1`, { mode: 0o755 });
  return `${folder}:${dirname(openNode)}:${process.env.PATH}`;
}

export const hasBubblewrap =
  Boolean(process.env.TEST_NO_SKIP) ||
  spawnSync(
    'bwrap',
    ['--unshare-pid', '--ro-bind', '/', '/', '--proc', '/proc', 'true'],
    isRoot ? { ...ordinaryUser, cwd: '/' } : {},
  ).status === 0;
