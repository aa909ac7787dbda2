import { compilePattern } from '#arguments';
import { modelsOf, type AgentEntry } from '#contracts';
import { say } from '../sentences.js';
import { fromDefinition, plainSection } from './section.js';

export const agents = plainSection<AgentEntry>({
  kind: 'agent',
  noun: say('noun_agent'),
  table: 'agents',
  find: async (db, query) => (await db.agent.findMany(query)).map(fromDefinition<AgentEntry>),
  dependencies: {
    upstreams: (agent) =>
      modelsOf(agent).map(({ upstream }, index) => ({
        name: upstream,
        kind: 'model',
        at: index === 0 ? ['upstream'] : ['fallbacks', index - 1, 'upstream'],
      })),
  },
  check(agent, at, findings) {
    for (const [index, source] of (agent.refusePatterns ?? []).entries()) {
      const pattern = compilePattern(source, { anyCase: true });
      if (!pattern.ok) findings.refuse([...at, 'refusePatterns', index], pattern.error);
    }
    return agent;
  },
});
