import { lstatSync, realpathSync, statSync, type Stats } from 'node:fs';
import { dirname } from 'node:path';

// To these, a path that cannot be reached is one that is not there.

export function realPathOf(path: string): string | undefined {
  try {
    return realpathSync.native(path);
  } catch {
    return undefined;
  }
}

export function statOf(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** The nearest first. */
export const ancestorsOf = (path: string): string[] =>
  path === '/' ? [] : [dirname(path), ...ancestorsOf(dirname(path))];

/** The symbolic links that a path goes through. */
export const linksIn = (path: string): { folder: string; owner: number }[] =>
  [path, ...ancestorsOf(path)].flatMap((part) => {
    const [folder, stat] = [realPathOf(dirname(part)), statOf(part) && lstatSync(part)];
    return folder && stat?.isSymbolicLink() ? { folder, owner: stat.uid } : [];
  });

export const isWithin = (path: string, folder: string): boolean =>
  path === folder || folder === '/' || path.startsWith(`${folder}/`);
