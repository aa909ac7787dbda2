import { z } from 'zod';

export const mcpQuery = z.strictObject({
  tools: z
    .enum(['all', 'routed'])
    .default('all')
    .describe('routed lists three tools, whatever the size of the catalogue.'),
  schemas: z
    .enum(['portable', 'exact'])
    .default('portable')
    .describe('exact lists each schema as it was registered, which some clients refuse.'),
});

export type McpQuery = z.output<typeof mcpQuery>;

const mcpPath = /^\/+(\.well-known\/+oauth-protected-resource\/+)?mcp\/*(?=\?|$)/i;

/** Our own parameters however they are misspelt, and those by which other servers offer fewer tools. */
const meantForUs =
  /^(?:to+l+s*(?:ets?)?|schemas?|groups?|readonly|(?:allowed|enabled|disabled|include|exclude)tools)$/;

/**
 * Clients and proxies add slashes and parameters of their own, which the official server never looks at. They are
 * dropped here. A parameter that was meant to narrow the list stays, so that `mcpQuery` refuses it if it would not.
 */
export function normalizeUrl(url: string): string {
  const found = mcpPath.exec(url);
  if (!found) return url;
  const [path, metadata] = found;
  if (metadata) return '/.well-known/oauth-protected-resource/mcp';
  const kept = new Set<string>();
  // Some append a slash or a second query to the whole URL.
  for (const [name, written] of new URLSearchParams(url.slice(path.length).replaceAll('?', '&'))) {
    const value = written.endsWith('/') ? written.slice(0, -1) : written;
    const letters = name.toLowerCase().replace(/[^a-z]/g, '');
    if (meantForUs.test(letters) || /\brouted\b/i.test(`${name} ${value}`))
      kept.add(new URLSearchParams([[name, value]]).toString());
  }
  return kept.size > 0 ? `/mcp?${[...kept].join('&')}` : '/mcp';
}
