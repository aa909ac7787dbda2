import { readdir, realpath, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { codeOf } from '#kernel';
import { CliError, exitCodes } from '../exit.js';

/** The files among `paths`, and the YAML and JSON files in its folders and below, by name. Each is given once. */
export async function findManifests(paths: readonly string[]): Promise<string[]> {
  const seen = new Set<string>();

  async function filesAt(path: string, isWanted: boolean): Promise<string[]> {
    // What is not there is reported when it is read.
    const real = await realpath(path).catch(() => path);
    const isFolder = path !== '-' && (await stat(real).catch(() => undefined))?.isDirectory();
    if (!(isFolder || isWanted) || seen.has(real)) return [];
    seen.add(real);
    if (!isFolder) return [path];
    const names = await readdir(path).catch((error: unknown) => {
      throw new CliError(`Cannot read ${path} (${codeOf(error)}).`, exitCodes.usage);
    });
    const files: string[] = [];
    for (const name of names.sort())
      if (!name.startsWith('.'))
        files.push(...(await filesAt(join(path, name), /\.(ya?ml|json)$/i.test(name))));
    return files;
  }

  const files: string[] = [];
  for (const path of paths) {
    const before = seen.size;
    const found = await filesAt(path, true);
    // With a prune, an empty folder that was meant to be full would retire what it should hold.
    if (found.length === 0 && seen.size > before && !files.some((file) => file.startsWith(join(path, '/'))))
      throw new CliError(`The folder ${path} has no .yaml, .yml or .json file.`, exitCodes.usage);
    files.push(...found);
  }
  return files;
}
