import type { Preview, WhyUndecidable } from '#contracts';
import { inLocalZone } from '../client/local-time.js';
import { loadManifest } from '../client/load-manifest.js';
import { print, remark, say } from '../client/print.js';
import { ask, type RemoteOptions } from '../client/request.js';
import { table } from '../client/table.js';

export interface PreviewOptions extends RemoteOptions {
  readonly prune?: boolean;
  readonly from?: string;
  readonly to?: string;
}

const words = {
  allow: 'allowed',
  ask: 'needs approval',
  deny: 'denied',
  invalid: 'invalid arguments',
  undecidable: 'undecidable',
};

const causes: Record<WhyUndecidable, string> = {
  sso: 'depend on SSO claims that their records did not keep',
  masked: 'depend on a masked argument',
  erased: 'have had their arguments erased',
  needs_auditor: 'depend on values that only an auditor may read. Ask one to run this preview',
};

export async function preview(paths: string[], options: PreviewOptions): Promise<void> {
  const { prune = false } = options;
  const [from, to] = [inLocalZone(options.from), inLocalZone(options.to)];
  const query = new URLSearchParams({ prune: String(prune), ...(from && { from }), ...(to && { to }) });
  const { manifest, locate } = await loadManifest(paths, process.env, { prune });
  const answer = await ask<Preview>('admin', options, {
    method: 'POST',
    path: `/api/preview?${query.toString()}`,
    body: manifest,
  });
  print(answer, { ...options, locate }, ({ examined, complete, changed, undecidable, groups }) => {
    const recorded = `${complete ? '' : 'the newest '}${examined} recorded calls`;
    if (undecidable.length === 0) say(`${changed.length} of ${recorded} would be decided differently.`);
    else
      say(
        `Cannot tell for ${undecidable.length} of ${recorded}. Of the rest, ${changed.length} would be decided differently.`,
      );
    const rows = groups.map(({ principal, tool, before, after, calls, example }) => [
      principal,
      tool,
      `${words[before]} → ${words[after]}`,
      calls,
      example,
    ]);
    if (rows.length > 0) say(table([['principal', 'tool', 'change', 'calls', 'for example'], ...rows]));
    for (const [reason, cause] of Object.entries(causes)) {
      const { length } = undecidable.filter((call) => call.reason === reason);
      if (length > 0) say(`${length} are undecidable: they ${cause}.`);
    }
    if (rows.length > 0) remark('--json lists every call.');
  });
}
