import { excludeEachOther } from '#arguments';
import type { Rule } from '#contracts';
import { limits, type Findings, type Path } from '#kernel';
import { toolsOfRule } from './check-role.js';
import { say } from './sentences.js';
import { namesTool, type ToolTarget } from './tool-ability.js';

/** People write "allow up to 200, ask above it", and the calls that they meant for approval are denied. */
export function checkAskIsReached(
  ask: Rule,
  rules: readonly Rule[],
  at: Path,
  byName: ReadonlyMap<string, ToolTarget>,
  findings: Findings,
): void {
  if (ask.decision !== 'ask') return;
  const allows = rules.filter(({ decision }) => decision === 'allow');
  const reaching = allows.filter(({ when }) => !excludeEachOther(when, ask.when)).map(namesTool);
  const [asked, granting] = [toolsOfRule(ask, byName), allows.map(namesTool)];
  // A wildcard may well cover tools that the role was never meant to grant.
  const granted = asked.filter((tool) => granting.some((names) => names(tool)));
  const unreached = (granted.length > 0 ? granted : asked).filter(
    (tool) => !reaching.some((names) => names(tool)),
  );
  const tools = unreached.slice(0, limits.namesInWarningMax).map(({ name }) => name);
  if (tools.length > 0) findings.warn(at, say('ask_never_reached', { tools }));
}
