import { misfitsOf, patternsOf, type Misfit, type Shape } from '#arguments';
import type { RoleEntry, Rule } from '#contracts';
import type { Findings, Path } from '#kernel';
import { isBuiltInRole } from './admin-ability.js';
import { say } from './sentences.js';
import { matchesAny, namesTool, type ToolTarget } from './tool-ability.js';

/** What can be checked of a role without the catalogue. */
export function checkRole(role: RoleEntry, at: Path, findings: Findings): void {
  if (isBuiltInRole(role.name))
    findings.refuse([...at, 'name'], say('role_is_built_in', { name: role.name }));
  for (const [index, { decision, when }] of role.rules.entries()) {
    for (const { path, source, fault } of when ? patternsOf(when, [...at, 'rules', index, 'when']) : []) {
      if (fault) findings.refuse(path, fault);
      else if (decision === 'allow' && !isAnchored(source)) {
        findings.warn(path, say('pattern_not_anchored'));
      }
    }
  }
}

/** `^a|b$` is not: each of its alternatives has one end open. */
function isAnchored(pattern: string): boolean {
  let outline = pattern.replace(/\\.|\[(?:\\.|[^\]\\])*\]/gs, '.').replace(/^\(\?\w+\)/, '');
  while (/\([^()]*\)/.test(outline)) outline = outline.replace(/\([^()]*\)/g, '.');
  return outline.split('|').every((alternative) => /^\^.*\$$/s.test(alternative));
}

export interface ToolsInForce {
  readonly byName: ReadonlyMap<string, ToolTarget>;
  readonly groups: ReadonlySet<string | undefined>;
  readonly agents: readonly string[];
  /** Of its stable, candidate and working version. A rule may be written for any of them. */
  shapesOf(name: string): readonly Shape[];
}

export function toolsOfRule(rule: Rule, tools: ReadonlyMap<string, ToolTarget>): ToolTarget[] {
  const broad = rule.groups?.length || rule.tools?.some((name) => name.includes('*'));
  return broad
    ? [...tools.values()].filter(namesTool(rule))
    : (rule.tools ?? []).flatMap((name) => tools.get(name) ?? []);
}

/** A name that matches nothing may be a typo, which in a deny rule leaves a tool open. */
export function checkRuleTargets(rule: Rule, at: Path, tools: ToolsInForce, findings: Findings): void {
  for (const [index, name] of (rule.tools ?? []).entries()) {
    if (toolsOfRule({ decision: rule.decision, tools: [name] }, tools.byName).length === 0) {
      findings.warn([...at, 'tools', index], say('matches_no_tool', { name }));
    }
  }
  for (const [index, group] of (rule.groups ?? []).entries()) {
    if (!tools.groups.has(group))
      findings.warn([...at, 'groups', index], say('group_has_no_tool', { group }));
  }
  for (const [index, name] of (rule.agents ?? []).entries()) {
    if (!tools.agents.some(matchesAny([name])))
      findings.warn([...at, 'agents', index], say('matches_no_agent', { name }));
  }
}

/** Each condition of `rule` that `tool`'s arguments could never be tested by. */
export function misfitsOfRule({ when = {} }: Rule, tool: string, tools: ToolsInForce): Misfit[] {
  return Object.entries(when).flatMap(([key, tests]) => {
    const byVersion = tools.shapesOf(tool).map((shape) => misfitsOf({ [key]: tests }, shape));
    const misfits = byVersion.every((found) => found.length > 0) ? (byVersion.at(-1) ?? []) : [];
    return misfits.map(({ path, ...misfit }) => ({
      path: ['when', ...path],
      ...say('tool_misfit', { tool, misfit }),
    }));
  });
}
