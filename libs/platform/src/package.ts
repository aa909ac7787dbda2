import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

// By the package's own name, which finds it from the source and from dist/ alike.
const manifest = createRequire(import.meta.url).resolve('toolgate/package.json');

/** The path of a file that ships with Toolgate. */
export const packageFile = (path: string): string => join(dirname(manifest), path);

export const packageVersion = (JSON.parse(readFileSync(manifest, 'utf8')) as { version: string }).version;
