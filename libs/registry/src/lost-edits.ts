import { fail, limits, ok, type Problem, type Result } from '#kernel';
import type { Db } from '#platform';
import { lostEditsOf } from './catalogue.js';

/** For a trial, whose record would lack a mask that was lost. */
export async function checkNoLostEdits(db: Db, toolName: string, version: number): Promise<Result<void>> {
  const row = await db.toolVersion.findFirst({ where: { toolName, version }, select: { lostEdits: true } });
  const lostEdits = row && lostEditsOf(row);
  return lostEdits
    ? fail('conflict', explainLostEdits(toolName, version, lostEdits), { lostEdits })
    : ok(undefined);
}

/** Why a version cannot be released, and what to do about it. */
export function explainLostEdits(tool: string, version: number, lostEdits: readonly Problem[]): string {
  const shown = lostEdits
    .slice(0, limits.problemsShownMax)
    .map(({ path, message }) => `${path} (${message})`);
  if (lostEdits.length > shown.length) shown.push(`and ${lostEdits.length - shown.length} more`);
  return (
    `Version ${version} of ${tool} cannot be released, since an import could not carry over these edits: ${shown.join('; ')}. ` +
    `Apply the tool with the edits made in its new parameters. For those that are then still listed, or to give them up, run: toolgate drop-edits ${tool} ${version}`
  );
}
