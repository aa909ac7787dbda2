import type { ImportReport, ImportRequest, ToolEntry } from '#contracts';
import { canonicalJson, type JsonObject, type Sentence } from '#kernel';
import { stableOf } from '#registry';
import { digestsOf, followedBy, isUnchanged, type Remembered, type Seen } from './memory.js';
import { mergeOffered } from './merge-offered.js';
import type { Offered } from './offer.js';
import { isRolledBack, madeFrom, seenForBase, type Base } from './seen-for-base.js';
import { say } from './sentences.js';

interface ToolSituation {
  readonly name: string;
  readonly source: string;
  readonly offered: Offered;
  /** Of a live tool, or of a retired one that is to be restored. */
  readonly base?: Base;
  readonly last?: Remembered;
  readonly parametersOf: (seen: Seen) => Promise<JsonObject | undefined>;
  readonly request?: ImportRequest;
  /** For a tool that has never been released. */
  readonly release: 'now' | 'hold';
  readonly group: string;
  /** The group is another than the last import's, so a tool that exists moves there too. */
  readonly isMoved: boolean;
}

export interface ToolPlan {
  readonly report: Omit<ImportReport['tools'][number], 'held'>;
  /** Undefined where there is nothing to apply. */
  readonly entry?: ToolEntry;
  readonly known: Remembered;
  /** An earlier version for the same change, which an admin's edit of the served version left behind. */
  readonly buried?: number;
  readonly warning?: Sentence;
}

/** What to apply, for one tool to follow its source. */
export async function planTool(situation: ToolSituation): Promise<ToolPlan> {
  const { name, source, offered, last, parametersOf, request, group } = situation;
  const digests = digestsOf(offered);
  const isSourceAsBefore = last !== undefined && isUnchanged(last, digests);
  const served = situation.base?.served;
  // Merging backwards would not bring back what the change had replaced, such as an admin's description.
  const isWithdrawn = served && last && isUnchanged(await seenForBase(last, served, parametersOf), digests);
  const base = isWithdrawn ? served : situation.base;
  const isDeclined = base && isSourceAsBefore && wasDeclined(last, base);
  const seen = base && last && !isDeclined ? await seenForBase(last, base, parametersOf) : last;
  const { lostEdits, ...entry }: ToolEntry = base
    ? await mergeOffered(base.entry, offered, {
        digests: seen?.digests ?? (request ? undefined : digests),
        parameters: async () => seen && parametersOf(seen),
      })
    : { name, group, keywords: [], examples: [], ...offered, importedEffect: offered.mcp && offered.effect };
  if (situation.isMoved) entry.group = group;
  const lost = lostEdits?.length ? lostEdits : undefined;
  const old = base?.entry;
  const isSame = !lost && canonicalJson({ ...entry, lostEdits: old?.lostEdits }) === canonicalJson(old);

  const isUnreleased = !base || base.tool.retired || (base.head.state === 'held' && !stableOf(base.tool));
  const release = isUnreleased && !lost && !old?.lostEdits ? situation.release : 'hold';
  const isNew = !base || base.tool.retired || release === 'now';
  const isOfferedAgain = isSourceAsBefore && seen !== undefined && !isUnchanged(seen, digests);
  const isEdited = canonicalJson(entry.parameters) !== canonicalJson(offered.parameters);
  const parameters = isEdited ? offered.parameters : undefined;
  const version = isSame ? base?.head.version : undefined;
  const known = followedBy(last, { tool: name, source, digests, parameters, version }, isOfferedAgain);
  const staysHeld = request?.release === 'now' && isSame && !isNew && base.head.state === 'held';
  return {
    report: { name, source, state: isNew ? 'new' : isSame ? 'unchanged' : 'changed', lostEdits: lost },
    entry: isNew || isWithdrawn || !isSame ? { ...entry, lostEdits, release } : undefined,
    known,
    buried: isOfferedAgain ? last.version : undefined,
    warning: staysHeld
      ? say('import_stays_held', { tool: name, version: base.head.version })
      : base && warningOfRollback(known, base),
  };
}

/** The version that was made from it was rolled back, or an admin retired it and has made no other since. */
const wasDeclined = (last: Seen, { tool, head }: Base): boolean =>
  isRolledBack(madeFrom(tool, last)) || (!tool.retired && (last.version ?? 0) > head.version);

function warningOfRollback(known: Seen, { tool, head }: Base): Sentence | undefined {
  const made = madeFrom(tool, known);
  if (!made || !isRolledBack(made) || (made.version <= head.version && !tool.retired)) return undefined;
  const { version } = made;
  return made.state === 'retired'
    ? say('import_rolled_back_and_retired', { version })
    : say('import_rolled_back', { tool: tool.name, version });
}
