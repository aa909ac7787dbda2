import { manifestSchema, parseRequest, type Manifest } from '#contracts';
import { OperatorError } from '#kernel';
import type { Settings } from '#platform';

export const demoAgentName = 'helpdesk';

const openAi = 'https://api.openai.com/v1';

/** The demo's agent and its upstream, where the environment names a model. */
export function demoAgent({ key, url, model }: Settings['demoModel']): Manifest {
  if (!model || !(key ?? url)) return {};
  const parsed = parseRequest(manifestSchema, {
    upstreams: [
      {
        name: 'demo-model',
        kind: 'model',
        url: url ?? openAi,
        // OpenAI's newest models take tools only there, and most other servers lack it.
        api: (url ?? openAi).startsWith(openAi) ? 'responses' : 'chat',
        headers: key ? { Authorization: `Bearer ${key}` } : {},
      },
    ],
    agents: [
      {
        name: demoAgentName,
        upstream: 'demo-model',
        model,
        instructions: "You help a shop's support staff with orders, refunds and everyday questions.",
      },
    ],
  });
  if (parsed.ok) return parsed.value;
  throw new OperatorError(
    parsed.error.message
      .replace(/^.*?\. /, '')
      .replace('upstreams[0].url', 'OPENAI_BASE_URL')
      .replace('upstreams[0].headers.Authorization', 'OPENAI_API_KEY')
      .replace('agents[0].model', 'OPENAI_MODEL'),
  );
}
