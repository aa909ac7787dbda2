import { matchesAny } from '#access';
import { loosenSchema } from '#arguments';
import { parseRequest, toolEntrySchema, type ImportRequest } from '#contracts';
import {
  fail,
  Findings,
  foldCase,
  formatBytes,
  formatPath,
  jsonBytes,
  limits,
  ok,
  paced,
  type Problem,
  type Result,
} from '#kernel';
import { defineTool } from '#registry';
import { Unimportable, type Offer, type Offered } from './offer.js';
import { guardReadOnly } from './openapi/guard-read-only.js';
import { settleUnions } from './openapi/settle-unions.js';
import { readIntOrString } from './schema/read-int-or-string.js';

export interface Converted {
  readonly offered: Map<string, Offered>;
  readonly skipped: { source: string; reason: string }[];
  readonly warnings: Problem[];
}

export function includedBy({ tags, methods, paths, tools }: ImportRequest['include'] = {}): (
  offer: Offer,
) => boolean {
  const [fitsPath, fitsTool] = [paths, tools].map((patterns) =>
    patterns?.length ? matchesAny(patterns) : undefined,
  );
  const hasAny = (wanted: readonly string[] | undefined, own: readonly string[]): boolean =>
    !wanted?.length || wanted.some((one) => own.some((other) => foldCase(one) === foldCase(other)));
  return ({ source, tags: own }) => {
    const [method = '', ...path] = source.split(' ');
    return (
      hasAny(tags, own) &&
      hasAny(methods, [method]) &&
      fitsPath?.(path.join(' ')) !== false &&
      fitsTool?.(source) !== false
    );
  };
}

/** One by one, so that an offer that cannot be a tool costs only itself. */
export async function convertOffers(offers: readonly Offer[]): Promise<Result<Converted>> {
  const tooMuch = `These tools come to more than ${formatBytes(limits.importBytesMax)} or ${limits.importedToolsMax} tools. Import a part of them, with include.`;
  if (offers.length > limits.importedToolsMax) return fail('too_large', tooMuch);
  const converted: Converted = { offered: new Map(), skipped: [], warnings: [] };
  let bytes = 0;
  for await (const offer of paced(offers)) {
    const { source } = offer;
    const notes = new Set<string>();
    try {
      if (converted.offered.has(source)) throw new Unimportable('it is listed twice');
      const offered = offer.convert((message) => notes.add(message));
      if ((bytes += jsonBytes(offered)) > limits.importBytesMax) return fail('too_large', tooMuch);
      if (jsonBytes(offered.parameters) <= limits.schemaBytesMax) {
        readIntOrString(offered.parameters);
        loosenSchema(offered.parameters, (path, message) => notes.add(`${formatPath(path)} ${message}`));
        // Last, since loosening can make branches overlap.
        if (offered.http) {
          guardReadOnly(offered.parameters);
          settleUnions(offered.parameters);
        }
      }
      converted.offered.set(source, checked(offered));
      converted.warnings.push(...[...notes].slice(0, 10).map((message) => ({ path: source, message })));
    } catch (error) {
      if (!(error instanceof Unimportable)) throw error;
      converted.skipped.push({ source, reason: error.message });
    }
  }
  return ok(converted);
}

/** As an apply would check it. Returns it as an apply would store it. */
function checked(offered: Offered): Offered {
  const entry = parseRequest(toolEntrySchema, { name: 'tool', ...offered });
  if (!entry.ok) throw new Unimportable(entry.error.message.replace(/^.*?\. |\.$/g, ''));
  const findings = new Findings();
  const { description, parameters, effect, http, mcp } = defineTool(entry.value, [], findings).definition;
  const [problem] = findings.problems;
  if (problem) throw new Unimportable(`${problem.path} ${problem.message}`);
  return { description, parameters, effect, http, mcp };
}
