import { fail, limits, ok, sentenceOf, type Problem, type Result, type Sentence } from '#kernel';
import type { Db } from '#platform';
import { lostEditsOf } from './catalogue.js';
import { say } from './sentences.js';

/** For a trial, whose record would lack a mask that was lost. */
export async function checkNoLostEdits(db: Db, toolName: string, version: number): Promise<Result<void>> {
  const row = await db.toolVersion.findFirst({ where: { toolName, version }, select: { lostEdits: true } });
  const lostEdits = row && lostEditsOf(row);
  return lostEdits
    ? fail('conflict', explainLostEdits(toolName, version, lostEdits), { lostEdits })
    : ok(undefined);
}

/** Why a version cannot be released, and what to do about it. */
export function explainLostEdits(tool: string, version: number, lostEdits: readonly Problem[]): Sentence {
  const edits = lostEdits
    .slice(0, limits.problemsShownMax)
    .map((edit) => say('lost_edit_at', { path: edit.path, edit: sentenceOf(edit) }));
  if (lostEdits.length > edits.length)
    edits.push(say('more_lost_edits', { count: lostEdits.length - edits.length }));
  return say('blocked_by_lost_edits', { tool, version, edits });
}
