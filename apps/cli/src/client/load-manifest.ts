import { readManifest } from '#configuration';
import { isObject, limits, mapScalars, type Json } from '#kernel';
import { CliError, exitCodes } from '../exit.js';
import { readInput } from './read-input.js';

/** Reads a manifest file, and fills `${NAME}` in its upstreams. Only there: elsewhere a secret would be shown. */
export async function loadManifest(file: string, env: NodeJS.ProcessEnv): Promise<Json> {
  const format = /\.json$/i.test(file) ? 'json' : /\.ya?ml$/i.test(file) ? 'yaml' : undefined;
  const read = await readManifest(await readInput(file, limits.manifestBytesMax), format);
  if (!read.ok) throw new CliError(`${file}: ${read.error.message}`, exitCodes.usage);
  const manifest = read.value;
  if (!isObject(manifest) || manifest.upstreams === undefined) return manifest;

  const unset = new Set<string>();
  const fill = (text: string): string =>
    text.replace(/\$\$\{|\$\{(\w+)\}/g, (_, name?: string) => {
      if (name === undefined) return '${';
      if (!env[name]) unset.add(name);
      return env[name] ?? '';
    });
  const upstreams = mapScalars(manifest.upstreams, (value) =>
    typeof value === 'string' ? fill(value) : value,
  );
  if (unset.size > 0)
    throw new CliError(
      `${file} needs ${[...unset].join(', ')} to be set in the environment.`,
      exitCodes.usage,
    );
  return { ...manifest, upstreams };
}
