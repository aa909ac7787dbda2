// Runs before anything is installed, so it may import only Node's own modules.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

export const root = join(import.meta.dirname, '..');
const stamp = join(root, 'dist/.sources');

/** Installs and builds whatever is missing or stale. */
export function prepare() {
  if (!installed()) {
    step('Installing packages', 'npm', [
      'ci',
      '--include=dev',
      // Nothing here needs an install script, and two of them would download.
      '--ignore-scripts',
      // Under `npm install --global` from git, these are inherited.
      '--global=false',
      '--dry-run=false',
      '--no-audit',
      '--no-fund',
      '--loglevel=error',
    ]);
  }
  const digest = sourcesDigest();
  const generated = existsSync(join(root, 'libs/platform/src/generated'));
  if (generated && existsSync(stamp) && readFileSync(stamp, 'utf8') === digest) return;

  step(
    'Generating the database client',
    process.execPath,
    ['node_modules/prisma/build/index.js', 'generate'],
    {
      // Generating never runs the native engine, but downloads it unless this names some file.
      PRISMA_SCHEMA_ENGINE_BINARY: process.execPath,
      CHECKPOINT_DISABLE: '1',
    },
  );
  step('Building', process.execPath, ['node_modules/@nestjs/cli/bin/nest.js', 'build']);
  step('Building the console', process.execPath, [
    'node_modules/vite/bin/vite.js',
    'build',
    'apps/admin/console',
  ]);
  step('Making the dictionary', process.execPath, ['scripts/build-dictionary.js']);
  writeFileSync(stamp, digest);
}

function installed() {
  const present = join(root, 'node_modules/.package-lock.json');
  if (!existsSync(present)) return false;
  const packages = (file) => JSON.parse(readFileSync(file, 'utf8')).packages;
  const have = packages(present);
  return Object.entries(packages(join(root, 'package-lock.json'))).every(
    ([path, wanted]) => path === '' || wanted.optional || have[path]?.version === wanted.version,
  );
}

function sourcesDigest() {
  const sources = ['apps', 'libs', 'examples/shop', 'examples/openai', 'bench']
    .flatMap((folder) =>
      readdirSync(join(root, folder), { recursive: true }).map((file) => join(folder, file)),
    )
    .filter((file) => /\.(tsx?|css|html|json|svg)$/.test(file) && !/generated|node_modules/.test(file));
  const hash = createHash('sha256');
  for (const file of [
    ...sources.sort(),
    'prisma/schema.prisma',
    'scripts/build-dictionary.js',
    'tsconfig.json',
    'package-lock.json',
  ]) {
    hash.update(file).update(readFileSync(join(root, file)));
  }
  return hash.digest('hex');
}

function step(title, command, args, env = {}) {
  console.error(`${title}…`);
  const run = spawnSync(command, args, { cwd: root, env: { ...process.env, ...env }, encoding: 'utf8' });
  if (run.status === 0) return;
  console.error(`${run.stdout ?? ''}${run.stderr ?? ''}${run.error?.message ?? ''}\n${title} failed.`);
  process.exit(1);
}
