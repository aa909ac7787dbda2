import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import type { Plugin } from 'vite';

const root = join(import.meta.dirname, '../../..');

/** Once at build time, so that the server spends nothing on it. */
const compress: Plugin = {
  name: 'compress',
  writeBundle({ dir = '' }, bundle) {
    for (const file of Object.keys(bundle).filter((name) => /\.(js|css)$/.test(name)))
      writeFileSync(join(dir, `${file}.gz`), gzipSync(readFileSync(join(dir, file)), { level: 9 }));
  },
};

export default {
  plugins: [compress],
  resolve: { alias: { '#kernel': join(root, 'libs/kernel/src/index.ts') } },
  build: {
    outDir: join(root, 'dist/console'),
    emptyOutDir: true,
    reportCompressedSize: false,
    license: { fileName: 'licenses.md' },
  },
};
