import { manifestSchema } from '#contracts';
import { writeJson, type JsonObject } from '#kernel';
import { escapePlaceholders } from '../client/fill-placeholders.js';
import { print, say } from '../client/print.js';
import { ask, type RemoteOptions } from '../client/request.js';
import { writeYaml } from '../client/write-yaml.js';
import { CliError, exitCodes } from '../exit.js';

export interface ExportManifestOptions extends RemoteOptions {
  readonly only?: string[];
}

export async function exportManifest(options: ExportManifestOptions): Promise<void> {
  const known = Object.keys(manifestSchema.shape);
  const { only } = options;
  const unknown = only?.find((name) => !known.includes(name));
  if (unknown !== undefined)
    throw new CliError(
      `There is no section "${unknown}". Choose among ${known.join(', ')}.`,
      exitCodes.usage,
    );
  const answer = await ask<object>('admin', options, { method: 'GET', path: '/api/manifest' });
  // Not as JSON, since the output is usually on its way into a file.
  if (answer.error) return print(answer, {});
  const all = answer as JsonObject;
  all.upstreams = escapePlaceholders(all.upstreams ?? []);
  // A section that was asked for is written even where it is empty, so that a prune empties it too.
  const manifest = only ? Object.fromEntries(only.map((name) => [name, all[name] ?? []])) : all;
  say(options.json ? writeJson(manifest) : writeYaml(manifest));
}
