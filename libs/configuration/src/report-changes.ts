import type { Committed } from '#audit';
import type { ChangeReport } from '#contracts';
import { canonicalJson, type Problem } from '#kernel';

export function reportChanges(
  { revision, changes }: Committed<unknown>,
  warnings: Problem[] = [],
): ChangeReport {
  return {
    revision,
    changes: changes.map(({ before, after, ...what }) => ({
      ...what,
      fields: before && after && what.kind !== 'rollout' ? changedFields(before, after) : undefined,
    })),
    warnings,
  };
}

function changedFields(before: object, after: object): string[] {
  const [old, now] = [new Map(Object.entries(before)), new Map(Object.entries(after))];
  return [...new Set([...old.keys(), ...now.keys()])].filter(
    (key) => canonicalJson(old.get(key)) !== canonicalJson(now.get(key)),
  );
}
