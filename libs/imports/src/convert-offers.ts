import { loosenSchema } from '#arguments';
import { parseRequest, toolEntrySchema } from '#contracts';
import {
  fail,
  Findings,
  formatBytes,
  formatPath,
  jsonBytes,
  limits,
  ok,
  paced,
  problemsOf,
  sentenceOf,
  type Problem,
  type Result,
  type Sentence,
} from '#kernel';
import { defineTool } from '#registry';
import { Unimportable, type Offer, type Offered } from './offer.js';
import { guardReadOnly } from './openapi/guard-read-only.js';
import { settleUnions } from './openapi/settle-unions.js';
import { readIntOrString } from './schema/read-int-or-string.js';
import { say } from './sentences.js';

export interface Converted {
  readonly offered: Map<string, Offered>;
  readonly skipped: { source: string; reason: Sentence }[];
  readonly warnings: Problem[];
}

/** One by one, so that an offer that cannot be a tool costs only itself. */
export async function convertOffers(offers: readonly Offer[]): Promise<Result<Converted>> {
  const tooMuch = say('import_too_much', {
    bytes: formatBytes(limits.importBytesMax),
    tools: limits.importedToolsMax,
  });
  if (offers.length > limits.importedToolsMax) return fail('too_large', tooMuch);
  const converted: Converted = { offered: new Map(), skipped: [], warnings: [] };
  let bytes = 0;
  for await (const offer of paced(offers)) {
    const { source } = offer;
    const notes = new Map<string, Sentence>();
    const warn = (note: Sentence): void => void notes.set(note.message, note);
    try {
      if (converted.offered.has(source)) throw new Unimportable(say('skipped_listed_twice'));
      const offered = offer.convert(warn);
      if ((bytes += jsonBytes(offered)) > limits.importBytesMax) return fail('too_large', tooMuch);
      if (jsonBytes(offered.parameters) <= limits.schemaBytesMax) {
        readIntOrString(offered.parameters);
        loosenSchema(offered.parameters, (path, message, wording) =>
          warn(say('import_note_at', { path: formatPath(path), note: sentenceOf({ message, wording }) })),
        );
        // Last, since loosening can make branches overlap.
        if (offered.http) {
          guardReadOnly(offered.parameters);
          settleUnions(offered.parameters);
        }
      }
      converted.offered.set(source, checked(offered));
      converted.warnings.push(...[...notes.values()].slice(0, 10).map((note) => ({ path: source, ...note })));
    } catch (error) {
      if (!(error instanceof Unimportable)) throw error;
      converted.skipped.push({ source, reason: error.sentence });
    }
  }
  return ok(converted);
}

/** As an apply would check it. Returns it as an apply would store it. */
function checked(offered: Offered): Offered {
  const entry = parseRequest(toolEntrySchema, { name: 'tool', ...offered });
  if (!entry.ok) {
    const problems = problemsOf(entry.error).map((problem) =>
      say('import_problem_at', { path: problem.path, problem: sentenceOf(problem) }),
    );
    throw new Unimportable(say('import_problems', { problems }));
  }
  const findings = new Findings();
  const { description, parameters, effect, http, mcp } = defineTool(entry.value, [], findings).definition;
  const [problem] = findings.problems;
  if (problem)
    throw new Unimportable(say('import_note_at', { path: problem.path, note: sentenceOf(problem) }));
  return { description, parameters, effect, http, mcp };
}
