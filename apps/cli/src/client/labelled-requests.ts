import { labelledRequest, parseRequest, type LabelledRequest } from '#contracts';
import { limits, readJson } from '#kernel';
import { CliError, exitCodes } from '../exit.js';
import { readInput } from './read-input.js';

/** JSON Lines, or one JSON list. */
export async function readLabelledRequests(file: string): Promise<LabelledRequest[]> {
  const text = await readInput(file, limits.manifestBytesMax);
  const refuse = (where: string, cause: string): never => {
    throw new CliError(`${file}${where}: ${cause}`, exitCodes.usage);
  };
  const pieces = /^\s*\[/.test(text) ? [text] : text.split('\n');
  const requests = pieces.flatMap((piece, line) => {
    const where = pieces.length > 1 ? `, line ${line + 1}` : '';
    const read = piece.trim() ? readJson(piece) : undefined;
    if (read?.ok === false)
      return refuse(
        where,
        `not valid JSON: ${read.error.message}. Write one { "query", "tools" } on each line.`,
      );
    return [read?.value ?? []].flat().map((value, index, all) => {
      const parsed = parseRequest(labelledRequest, value);
      return parsed.ok
        ? parsed.value
        : refuse(all.length > 1 ? `${where}, item ${index + 1}` : where, parsed.error.message);
    });
  });
  return requests.length > 0 ? requests : refuse('', 'it holds no requests.');
}

/** The share of a request's right tools that were found. */
export function recallOf({ tools }: LabelledRequest, found: readonly string[]): number {
  const right = [...new Set(tools)];
  return right.filter((name) => found.includes(name)).length / right.length;
}
