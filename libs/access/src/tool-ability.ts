import { Ability, type RawRuleFrom } from '@casl/ability';
import { compileConditions, type Caller } from '#arguments';
import type { DecidingRule, RoleEntry, Rule } from '#contracts';
import { limits, type JsonObject } from '#kernel';

export interface ToolTarget {
  readonly name: string;
  readonly group?: string;
}

interface Attempt {
  readonly tool: ToolTarget;
  readonly call?: { readonly arguments: JsonObject; readonly caller: Caller };
}

/**
 * `reach`: some rule could allow the tool. `use`: and none denies it outright. `call`: with these arguments.
 * `hold`: a person must approve such a call, which grants nothing by itself.
 */
type Abilities = ['reach' | 'use' | 'call' | 'hold', 'Tool' | Attempt];

export type Verdict =
  | {
      readonly reason: 'allowed' | 'needs_approval';
      readonly rule: DecidingRule;
      readonly allowedBy?: DecidingRule;
    }
  | { readonly reason: 'denied_by_rule'; readonly rule: DecidingRule }
  | { readonly reason: 'not_granted' | 'no_allow_matched'; readonly rule?: undefined };

const strictness = { allow: 0, ask: 1, deny: 2 };

export const approvalSeconds = (rule: Rule): number => rule.expiresSeconds ?? limits.approvalSecondsDefault;

/** What a set of roles may do with tools. CASL decides, with our own matcher, because its Mongo one fails open. */
export class ToolAbility {
  private readonly ability: Ability<Abilities, DecidingRule>;

  constructor(roles: readonly RoleEntry[]) {
    const rules = roles
      .toSorted((a, b) => (a.name < b.name ? -1 : 1))
      .flatMap(({ name, rules: own }) =>
        own.map((rule, index): DecidingRule => ({ role: name, index, ...rule })),
      );
    // In CASL a later rule overrides an earlier one, so the strictest go last. Among equals, the first is reported.
    const ordered = rules
      .reverse()
      .sort(
        (a, b) => strictness[a.decision] - strictness[b.decision] || approvalSeconds(b) - approvalSeconds(a),
      );
    this.ability = new Ability<Abilities, DecidingRule>(ordered.map(toCaslRule), {
      conditionsMatcher: (rule) => matcherOf(rule) as (attempt: object) => boolean,
      detectSubjectType: () => 'Tool',
    });
  }

  /** May the caller use this tool at all? */
  mayUse(tool: ToolTarget): Verdict {
    if (!this.ability.can('reach', { tool })) return { reason: 'not_granted' };
    return this.decide('use', { tool });
  }

  mayCall(tool: ToolTarget, args: JsonObject, caller: Caller): Verdict {
    const attempt = { tool, call: { arguments: args, caller } };
    const verdict = this.decide('call', attempt);
    const rule = verdict.reason === 'allowed' && this.ability.relevantRuleFor('hold', attempt)?.conditions;
    return rule ? { reason: 'needs_approval', rule, allowedBy: verdict.rule } : verdict;
  }

  /** Whether some call of the tool could need approval. */
  mayBeHeld(tool: ToolTarget): boolean {
    return this.ability.can('hold', { tool });
  }

  /** The rules that name this tool, whatever their conditions. */
  rulesFor(tool: ToolTarget): DecidingRule[] {
    return this.ability.rules
      .flatMap(({ conditions }) => (conditions && namesTool(conditions)(tool) ? [conditions] : []))
      .reverse();
  }

  private decide(action: 'use' | 'call', attempt: Attempt): Verdict {
    const found = this.ability.relevantRuleFor(action, attempt);
    if (!found?.conditions) return { reason: 'no_allow_matched' };
    return { reason: found.inverted ? 'denied_by_rule' : 'allowed', rule: found.conditions };
  }
}

function toCaslRule(rule: DecidingRule): RawRuleFrom<Abilities, DecidingRule> {
  const base = { subject: 'Tool', conditions: rule } as const;
  if (rule.decision === 'allow') return { ...base, action: ['reach', 'use', 'call'] };
  if (rule.decision === 'ask') return { ...base, action: 'hold' };
  return { ...base, action: rule.when ? 'call' : ['use', 'call'], inverted: true };
}

function matcherOf(rule: Rule): (attempt: Attempt) => boolean {
  const names = namesTool(rule);
  // What cannot be told never satisfies an allow, and always satisfies a stricter rule.
  const whenUnclear = rule.decision !== 'allow';
  const holds = rule.when && compileConditions(rule.when, whenUnclear ? 'any' : 'all');
  return ({ tool, call }) =>
    names(tool) && (!holds || !call || (holds(call.arguments, call.caller) ?? whenUnclear));
}

export function namesTool({ tools = [], groups = [] }: Rule): (tool: ToolTarget) => boolean {
  const named = matchesAny(tools);
  const inGroups = new Set(groups);
  return ({ name, group }) => (group !== undefined && inGroups.has(group)) || named(name);
}

export function matchesAny(names: readonly string[]): (name: string) => boolean {
  const exact = new Set(names);
  const patterns = names.filter((name) => name.includes('*')).map((name) => name.split('*'));
  return (name) => exact.has(name) || patterns.some((parts) => fitsPattern(name, parts));
}

/** `parts` is a pattern split at each `*`. Taking each part's first place needs no backtracking. */
function fitsPattern(name: string, parts: readonly string[]): boolean {
  const [first = '', last = ''] = [parts[0], parts.at(-1)];
  let from = first.length;
  for (const part of parts.slice(1, -1)) {
    const at = name.indexOf(part, from);
    if (at < 0) return false;
    from = at + part.length;
  }
  return name.startsWith(first) && name.endsWith(last) && from <= name.length - last.length;
}
