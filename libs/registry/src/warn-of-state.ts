import type { Findings } from '#kernel';
import { versionIn } from './catalogue.js';
import type { Match } from './match-versions.js';
import { say } from './sentences.js';

/** Says what an apply leaves in place, or ends, that its manifest does not show. */
export function warnOfState({ tool, old, same }: Match, isReleased: boolean, findings: Findings): void {
  if (!old) return;
  const { name, at } = tool;
  if (tool.enabled === undefined && !old.settings.enabled)
    findings.warn(at, say('stays_disabled', { tool: name }));

  const candidate = versionIn(old, 'candidate');
  if (candidate) {
    const values = { tool: name, version: candidate.version };
    if (isReleased)
      findings.warn(
        at,
        say(same?.state === 'candidate' ? 'release_promotes' : 'release_ends_rollout', values),
      );
    else if (same?.state === 'stable') findings.warn(at, say('other_version_rolling_out', values));
  }
  if (same?.state !== 'stable') return;
  for (const { version, state } of old.versions)
    if (state === 'held' && version > same.version)
      findings.warn(at, say('newer_version_held', { tool: name, version }));
}
