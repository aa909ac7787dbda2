import { lstat, readdir, realpath, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { codeOf } from '#kernel';
import { CliError, exitCodes } from '../exit.js';

/** For a place that may have been meant to hold entries, which a prune would then retire. */
export const refuseToPrune = (fault: string): CliError =>
  new CliError(
    `${fault}, so a prune could retire what belongs there. Fill it, or remove it.`,
    exitCodes.usage,
  );

/** The files among `paths`, and the YAML and JSON files in its folders and below, by name. Each is given once. */
export async function findManifests(paths: readonly string[], prune: boolean): Promise<string[]> {
  const seen = new Set<string>();

  async function filesAt(path: string, isWanted: boolean): Promise<string[]> {
    // What is not there is reported when it is read.
    const real = await realpath(path).catch(() => path);
    const target = path === '-' ? undefined : await stat(real).catch(() => undefined);
    if (prune && !target && !isWanted && (await lstat(path)).isSymbolicLink())
      throw refuseToPrune(`The link ${path} leads to nothing`);
    const isFolder = target?.isDirectory();
    if (!(isFolder || isWanted) || seen.has(real)) return [];
    seen.add(real);
    if (!isFolder) return [path];
    const names = await readdir(path).catch((error: unknown) => {
      throw new CliError(`Cannot read ${path} (${codeOf(error)}).`, exitCodes.usage);
    });
    const visible = names.filter((name) => !name.startsWith('.')).sort();
    if (prune && visible.length === 0) throw refuseToPrune(`The folder ${path} is empty`);
    const files: string[] = [];
    for (const name of visible)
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
