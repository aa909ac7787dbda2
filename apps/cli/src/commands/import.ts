import type { ImportReport, ImportRequest, UpstreamView } from '#contracts';
import { limits } from '#kernel';
import { print, remark } from '../client/print.js';
import { ask, type RemoteOptions } from '../client/request.js';
import { CliError } from '../exit.js';
import { asWebUrl, loadDocument, type LoadedDocument } from '../import/load-document.js';
import { readAccess, type AccessOptions } from '../import/read-access.js';
import { showReport } from '../import/show-report.js';

export interface ImportOptions extends RemoteOptions, AccessOptions {
  readonly root?: string;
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
  name: string,
  source: string | undefined,
  options: ImportOptions,
): Promise<void> {
  const { from, credentials } = readAccess(options);
  const path = `/api/upstreams/${encodeURIComponent(name)}`;
  const known = await ask<UpstreamView>('admin', options, { method: 'GET', path });
  if (known.error && known.error.code !== 'not_found') return print(known, options);
  // An upstream that exists is left alone, since an entry would replace its settings whole.
  if (known.url && from !== undefined && from !== known.url) {
    const message = `${name} exists, at ${known.url}. Leave out --from, or change it with toolgate apply.`;
    return print({ error: { code: 'conflict', message } }, options);
  }

  // The upstream's credentials go to no other site.
  const site = source && asWebUrl(source)?.origin;
  const address = known.url ?? from;
  const isOwnSite = address === undefined || URL.parse(address)?.origin === site;
  const loaded =
    source === undefined
      ? undefined
      : await loadDocument(source, { root: options.root, credentials: isOwnSite ? credentials : {} });
  if (loaded && !loaded.ok) return print({ error: loaded.error }, options);
  const document = loaded?.value;
  if (document) remarkOnFiles(document);

  const url = address ?? serverOnSiteOf(document);
  if (url === undefined)
    return print({ error: { code: 'not_found', message: needsFrom(name, document) } }, options);
  if (known.url && Object.values(credentials).some(Boolean))
    remark(`${name} exists, and keeps the headers and query that it has. Change them with toolgate apply.`);

  const { group, prefix, tag: tags, method: methods, path: paths, tool: tools, restore, dryRun } = options;
  const body: ImportRequest = {
    document: document?.text,
    documentUrl: document?.url,
    upstream: known.url ? undefined : { url, ...credentials },
    include: (options.all ?? tags ?? methods ?? paths ?? tools) ? { tags, methods, paths, tools } : undefined,
    release: options.release ? 'now' : undefined,
    group,
    prefix,
    restore,
    dryRun,
  };
  const answer = await ask<ImportReport>('admin', options, { method: 'POST', path: `${path}/import`, body });
  print(answer, options, (report) => showReport(report, { dryRun, url }));
  if (!known.url && !document && answer.error?.code === 'upstream_error') remark(documentHint(name));
  if (answer.tools?.length === 0)
    throw new CliError(
      `Nothing was imported, since ${answer.skipped?.length ? 'everything was skipped' : 'the source offers nothing'}.`,
    );
}

const documentHint = (name: string): string =>
  `--from alone names an MCP server. For an HTTP API, give its OpenAPI document first: toolgate import ${name} FILE_OR_URL [--from API_URL]`;

/** A document may name any server, so only one on its own site is taken unasked. */
const serverOnSiteOf = (document?: LoadedDocument): string | undefined =>
  document?.servers.find(
    (server) => document.url && URL.parse(server)?.origin === new URL(document.url).origin,
  );

function needsFrom(name: string, document?: LoadedDocument): string {
  const named = document?.servers.find((server) => /^https?:\/\//.test(server));
  return `There is no upstream ${name}. Give its address with --from${named ? `. The document names ${named}` : ''}.`;
}

function remarkOnFiles({ fileCount, unread }: LoadedDocument): void {
  if (fileCount > 0) remark(`Bundled ${fileCount} more ${fileCount === 1 ? 'file' : 'files'}.`);
  for (const reason of unread.slice(0, limits.problemsShownMax)) remark(`warning: ${reason}`);
  if (unread.length > limits.problemsShownMax)
    remark(`and ${unread.length - limits.problemsShownMax} more files`);
}
