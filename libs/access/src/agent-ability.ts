import { Ability } from '@casl/ability';
import type { RoleEntry } from '#contracts';
import { matchesAny } from './tool-ability.js';

interface AgentTarget {
  readonly name: string;
}

/** Whether a set of roles may talk to an agent. That grants no tool. */
export function agentAbility(roles: readonly RoleEntry[]): (agent: string) => boolean {
  const rules = roles
    .flatMap((role) => role.rules)
    .flatMap(({ decision, agents }) =>
      agents
        ? [{ action: 'run', subject: 'Agent', conditions: agents, inverted: decision === 'deny' } as const]
        : [],
    )
    // In CASL a later rule overrides an earlier one.
    .sort((a, b) => Number(a.inverted) - Number(b.inverted));
  const ability = new Ability<['run', 'Agent' | AgentTarget], string[]>(rules, {
    conditionsMatcher(names) {
      const named = matchesAny(names);
      return (agent) => named((agent as AgentTarget).name);
    },
    detectSubjectType: () => 'Agent',
  });
  return (name) => ability.can('run', { name });
}
