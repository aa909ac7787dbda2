import { isNumber, isObject, limits, member, type Json } from '#kernel';

/** Names from the root down to a value that records must mask. It passes through lists. `*` is any name, and `**` any number of them. */
export type SecretPath = readonly string[];

/** What is left of the paths inside the member `name`. An empty one means that all of it is secret. */
export function pathsBelow(paths: readonly SecretPath[], name: string): SecretPath[] {
  const below = (path: SecretPath): SecretPath[] => {
    const [first, ...rest] = path;
    if (first === '**') return [path, ...below(rest)];
    return first === name || first === '*' ? [rest] : [];
  };
  return distinct(paths.flatMap(below));
}

const distinct = (paths: SecretPath[]): SecretPath[] =>
  paths.length < 2 ? paths : [...new Map(paths.map((path) => [JSON.stringify(path), path])).values()];

/** Too many become one: all of the value. */
export function fewPaths(paths: SecretPath[]): SecretPath[] {
  const different = distinct(paths);
  return different.length > limits.secretPathsMax ? [[]] : different;
}

/** Where `shown` differs from the value of which it is the masked copy. */
export function maskedPlaces(exact: Json | undefined, shown: Json | undefined): SecretPath[] {
  if (exact === shown || (isNumber(exact) && isNumber(shown))) return [];
  if (Array.isArray(exact) && Array.isArray(shown))
    return fewPaths(exact.flatMap((item, index) => maskedPlaces(item, shown[index])));
  // A name that was itself masked must not be repeated in a path.
  if (!isObject(exact) || !isObject(shown) || Object.keys(exact).some((key) => !Object.hasOwn(shown, key)))
    return [[]];
  return fewPaths(
    Object.entries(exact).flatMap(([key, item]) =>
      maskedPlaces(item, member(shown, key)).map((path) => [key, ...path]),
    ),
  );
}
