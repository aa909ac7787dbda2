import { dirname, resolve } from 'node:path';
import { limits, mapScalars, type Json } from '#kernel';
import { CliError, exitCodes } from '../exit.js';
import { readInput } from './read-input.js';

const placeholder = /\$\$\{|\$\{([^}]*)(\}?)/g;

/** Fills `${NAME}` and `${file:PATH}` in the manifest `file`. Anything else in `${` would be sent as it stands, so it is refused. */
export async function fillPlaceholders(file: string, upstreams: Json, env: NodeJS.ProcessEnv): Promise<Json> {
  const fill = (valueOf: (inner: string) => string): Json =>
    mapScalars(upstreams, (value) =>
      typeof value === 'string'
        ? value.replace(placeholder, (_, inner?: string, end?: string) => {
            if (inner === undefined) return '${';
            if (!end || !/^(\w+|file:.+)$/.test(inner)) throw unknownPlaceholder(file, inner);
            return valueOf(inner);
          })
        : value,
    );

  const values = new Map<string, string | undefined>();
  fill((inner) => (values.set(inner, env[inner]), ''));
  for (const inner of values.keys()) {
    if (!inner.startsWith('file:')) continue;
    const path = resolve(dirname(file), inner.slice('file:'.length));
    const text = (await readInput(path, limits.pemCharsMax)).replace(/\r?\n$/, '');
    if (!text) throw new CliError(`${file} needs ${path}, which is empty.`, exitCodes.usage);
    values.set(inner, text);
  }
  const unset = [...values.keys()].filter((name) => !values.get(name));
  if (unset.length > 0)
    throw new CliError(`${file} needs ${unset.join(', ')} to be set in the environment.`, exitCodes.usage);
  return fill((inner) => values.get(inner) ?? '');
}

/** Shows only its start, since a default after it may be a secret. */
const unknownPlaceholder = (file: string, inner: string): CliError =>
  new CliError(
    `${file} has a placeholder that Toolgate does not fill: \${${/^\s*\w*\W{0,2}/.exec(inner)?.[0]}…. Write \${NAME} or \${file:PATH}, or $\${ for the text \${.`,
    exitCodes.usage,
  );

/** The reverse of filling, so that an export reads back as it is. */
export const escapePlaceholders = (upstreams: Json): Json =>
  mapScalars(upstreams, (value) => (typeof value === 'string' ? value.replaceAll('${', () => '$${') : value));
