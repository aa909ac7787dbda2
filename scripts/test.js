import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { prepare, root } from './prepare.js';

const args = process.argv.slice(2);
const env = { ...process.env };
if (args[0] === '--suite') env.TEST_SUITE = args.splice(0, 2)[1];
if (env.TEST_SUITE === 'corpus') {
  const folder = args.shift() ?? '';
  env.CORPUS_DIR = resolve(process.env.INIT_CWD ?? '.', folder);
  if (!existsSync(resolve(env.CORPUS_DIR, 'routing'))) {
    console.error('Usage: npm run test:corpus -- DIR, where DIR holds routing/ (see docs/development.md).');
    process.exit(2);
  }
}

prepare();
const node = ['--experimental-vm-modules', '--disable-warning=ExperimentalWarning'];
const jest = spawnSync(process.execPath, [...node, 'node_modules/jest/bin/jest.js', ...args], {
  cwd: root,
  env,
  stdio: 'inherit',
});
process.exit(jest.status ?? 1);
