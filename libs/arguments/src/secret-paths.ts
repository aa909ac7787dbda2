/** Names from the root down to a value that records must mask. It passes through lists. `*` is any name, and `**` any number of them. */
export type SecretPath = readonly string[];

/** What is left of the paths inside the member `name`. An empty one means that all of it is secret. */
export function pathsBelow(paths: readonly SecretPath[], name: string): SecretPath[] {
  const below = (path: SecretPath): SecretPath[] => {
    const [first, ...rest] = path;
    if (first === undefined) return [path];
    if (first === '**') return [path, ...below(rest)];
    return first === name || first === '*' ? [rest] : [];
  };
  return distinctPaths(paths.flatMap(below));
}

export const distinctPaths = (paths: readonly SecretPath[]): SecretPath[] =>
  paths.length < 2 ? [...paths] : [...new Map(paths.map((path) => [JSON.stringify(path), path])).values()];
