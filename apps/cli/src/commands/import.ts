import type { ImportReport, UpstreamView } from '#contracts';
import { limits, type Failure } from '#kernel';
import { describeProblem, print, remark, say } from '../client/print.js';
import { readInput } from '../client/read-input.js';
import { ask, type Answer, type RemoteOptions } from '../client/request.js';

export interface ImportOptions extends RemoteOptions {
  readonly from?: string;
  readonly group?: string;
  readonly prefix?: string;
  readonly tag?: string[];
  readonly method?: string[];
  readonly path?: string[];
  readonly tool?: string[];
  readonly all?: boolean;
  readonly release?: boolean;
  readonly restore?: boolean;
  readonly dryRun?: boolean;
}

export async function importTools(
  upstream: string,
  file: string | undefined,
  options: ImportOptions,
): Promise<void> {
  const {
    from,
    group,
    prefix,
    tag: tags,
    method: methods,
    path: paths,
    tool: tools,
    restore,
    dryRun,
  } = options;
  const document = file === undefined ? undefined : await readInput(file, limits.importBytesMax);
  const path = `/api/upstreams/${encodeURIComponent(upstream)}`;
  let registered = false;
  if (from !== undefined) {
    const known = await ask<UpstreamView>('admin', options, { method: 'GET', path });
    const entry = { name: upstream, kind: document === undefined ? 'mcp' : 'http', url: from };
    const failure = await register(known, entry, options);
    if (failure) return print({ error: failure }, options);
    registered = known.error !== undefined;
  }
  const include = (options.all ?? tags ?? methods ?? paths ?? tools) && { tags, methods, paths, tools };
  const answer = await ask<ImportReport>('admin', options, {
    method: 'POST',
    path: `${path}/import`,
    body: { document, group, prefix, include, release: options.release ? 'now' : undefined, restore, dryRun },
  });
  // Left behind, it would stand in the way of the corrected command.
  if (answer.error && registered) await ask('admin', options, { method: 'DELETE', path });
  return print(answer, options, (report) => show(report, dryRun));
}

/** An upstream that exists is left alone, since an entry would replace its settings whole. */
async function register(
  known: Answer<UpstreamView>,
  entry: { name: string; kind: string; url: string },
  options: ImportOptions,
): Promise<Failure | undefined> {
  if (known.url === entry.url) return undefined;
  if (!known.error)
    return {
      code: 'conflict',
      message: `${entry.name} exists, at ${known.url}. Leave out --from, or change it with toolgate apply.`,
    };
  if (known.error.code !== 'not_found') return known.error;
  if (options.dryRun)
    return {
      code: 'not_found',
      message: `There is no upstream ${entry.name}, and a dry run registers none. Apply it first.`,
    };
  return (await ask('admin', options, { method: 'POST', path: '/api/apply', body: { upstreams: [entry] } }))
    .error;
}

function show({ tools, skipped, leftOut, vanished, warnings, changes }: ImportReport, dryRun = false): void {
  // Advice on descriptions can run to thousands of lines, and is in --json.
  for (const warning of warnings.slice(0, 10)) remark(`warning: ${describeProblem(warning)}`);
  if (warnings.length > 10) remark(`and ${warnings.length - 10} more warnings, which --json shows`);
  for (const { name, source, state, held, lostEdits = [] } of tools) {
    if (state !== 'unchanged')
      say(
        state === 'new'
          ? `+ ${name}  ${source}${held ? ': held until you release it' : ''}`
          : `~ ${name}  ${source}: changed; see toolgate diff ${name}`,
      );
    for (const { path, message } of lostEdits)
      say(`! ${name} cannot be released: your edit of ${path} (${message}) could not be carried over`);
  }
  for (const { name, action, version } of changes)
    if (action === 'version_retired')
      say(`- ${name}: the held version ${version} is out of date, and was retired`);
  for (const { source, reason } of skipped) say(`! ${source}: skipped, since ${reason}`);
  for (const name of vanished) say(`? ${name}: its source is gone`);
  const count = (state: string): number => tools.filter((tool) => tool.state === state).length;
  say(
    `${count('new')} new, ${count('changed')} changed and held, ${count('unchanged')} unchanged, ${skipped.length} skipped.`,
  );
  if (leftOut.length > 0)
    say(`${leftOut.length} left out, as later imports will do too. --all takes everything.`);
  if (dryRun) say('This was a dry run: nothing was changed.');
  else if (count('new') > 0)
    say(
      'A new tool, once released, is open to the roles whose rules match its name or its group, and to no others.',
    );
}
