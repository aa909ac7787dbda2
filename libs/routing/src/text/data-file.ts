import { readFileSync } from 'node:fs';
import { packageFile } from '#platform';

/** The rows of a table that the build makes from CC-CEDICT. */
export function* rowsOf(name: 'glosses' | 'simplified'): Generator<string[]> {
  // Line by line, since decoding it all at once would hold the event loop.
  const bytes = readFileSync(packageFile(`dist/data/${name}.tsv`));
  for (let start = 0, end; (end = bytes.indexOf('\n', start)) >= 0; start = end + 1) {
    const line = bytes.toString('utf8', start, end);
    if (!line.startsWith('#')) yield line.split('\t');
  }
}
