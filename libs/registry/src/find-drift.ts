import type { Drift } from '#contracts';
import type { Sentence } from '#kernel';
import {
  namedIn,
  stableOf,
  type Catalogue,
  type NamedVersions,
  type ToolHead,
  type VersionHead,
} from './catalogue.js';
import { say } from './sentences.js';

/** The tools of a manifest whose served version is another than the manifest's. */
export function findDrift(catalogue: Catalogue, named: NamedVersions): Drift[] {
  return [...named.keys()].flatMap((name) => {
    const tool = catalogue.get(name);
    const head = tool && namedIn(tool, named);
    if (!head || head.state === 'stable') return [];
    const [kind, { message, wording }] = causeOf(tool, head);
    const served = stableOf(tool)?.version ?? null;
    return { tool: name, served, version: head.version, kind, reason: message, wording };
  });
}

function causeOf(
  { name: tool, versions }: ToolHead,
  { version, state, digest }: VersionHead,
): [Drift['kind'], Sentence] {
  if (state === 'rolled_back' || state === 'retired')
    return ['rolled_back', say('drift_rolled_back', { version })];
  if (state === 'candidate') return ['rolling_out', say('drift_rolling_out', { version })];
  const earlier = versions.findLast((other) => other.state === 'superseded' && other.digest === digest);
  return earlier
    ? ['reverted', say('drift_reverted', { tool, version, earlier: earlier.version })]
    : ['held', say('drift_held', { tool, version })];
}
