import { Client, httpTool, objectOf } from '../../support/toolgate.js';
import { sleep, until } from '../../support/until.js';
import type { Fleet, Random } from './fleet.js';

const parameters = objectOf({ token: { type: 'string' } }, ['token']);
const step = (id: string, tool: string) => ({ id, tool, arguments: { token: { from: 'input.token' } } });
const tools = [
  httpTool('read', { parameters, timeoutMs: 2000, effect: 'read' }),
  httpTool('write', { parameters, timeoutMs: 2000 }),
  httpTool('read_later', { parameters, timeoutMs: 2000, effect: 'read', execution: 'queued' }),
  httpTool('write_later', { parameters, timeoutMs: 2000, execution: 'queued' }),
  {
    name: 'flow',
    parameters,
    workflow: { steps: [step('a', 'read'), step('b', 'write'), step('c', 'write_later')] },
  },
];

export interface Answer {
  token: string;
  tool: string;
  protocol: string;
  id?: string;
  status?: string;
  code?: string;
  keyed?: boolean;
  /** Which gateway was asked, and when the answer came. */
  gateway?: number;
  at?: number;
  /** How long after its key's revocation was confirmed it was sent. */
  revokedMs?: number;
}

/** What an MCP result says of its call. */
function invocationIn({ _meta, isError, content, structuredContent }: any = {}) {
  if (!_meta) return undefined;
  const told = isError ? JSON.parse(content[0].text) : structuredContent;
  return { id: _meta['toolgate/invocationId'], status: told?.status ?? 'succeeded', error: told?.error };
}

/** Mixed calls, each with a token of its own, until `stop`. Meanwhile keys are revoked, and tried further. */
export async function startTraffic({ owner, gateways, upstream }: Fleet, random: Random) {
  await owner.apply({ upstreams: [{ name: 'up', url: upstream.url }], tools });
  const caller = await owner.withRules('caller', [{ decision: 'allow', tools: ['*'] }]);
  for (const gateway of gateways)
    await until(async () => (await caller.on(gateway).get('/v1/tools')).body.items?.length);
  const answers: Answer[] = [];
  const revoked: { client: Client; at: number }[] = [];
  const state = { running: true, tokens: 0 };

  async function send(client: Client, asked: Answer, headers = {}) {
    const { tool, token, protocol } = asked;
    const gateway = random(2);
    const on = client.on(gateways[gateway]);
    const message = {
      jsonrpc: '2.0',
      id: 1,
      method: 'tools/call',
      params: { name: tool, arguments: { token } },
    };
    const sent =
      protocol === 'rest'
        ? on.invoke(tool, { token }, headers)
        : on.post('/mcp', message, { ...headers, prefer: 'wait=1' });
    const { body } = await sent.catch(() => ({ body: undefined }));
    const { id, status, error } = (protocol === 'rest' ? body : invocationIn(body?.result)) ?? {};
    const keyed = 'idempotency-key' in headers;
    answers.push({ ...asked, id, status, code: error?.code, keyed, gateway, at: Date.now() });
    return answers.at(-1)!;
  }

  async function call() {
    const asked = {
      token: `t${++state.tokens}`,
      tool: tools[random(tools.length)].name,
      protocol: ['rest', 'mcp'][random(2)],
    };
    if (random(2) === 0) return send(caller, asked);
    // A careful client: it repeats with its key, and sometimes without waiting for the first answer.
    const again = () => send(caller, asked, { 'idempotency-key': asked.token });
    const [first] = await Promise.all([again(), random(4) === 0 && again()]);
    return first.status === 'succeeded' ? first : sleep(200).then(again);
  }

  async function revoke() {
    const { body } = await owner.post('/api/principals/caller/keys');
    const client = new Client(owner.server, body.key);
    await sleep(500);
    if (body.key && (await owner.delete(`/api/keys/${body.id}`)).status === 200)
      revoked.push({ client, at: Date.now() });
  }

  async function tryRevoked() {
    const old = revoked.at(-1 - random(Math.min(8, revoked.length)));
    if (old)
      await send(old.client, {
        token: `t${++state.tokens}`,
        tool: 'write',
        protocol: 'rest',
        revokedMs: Date.now() - old.at,
      });
  }

  // By the clock, so that a paused gateway does not pause the load.
  const pending = new Set<Promise<unknown>>();
  const repeat = async (work: () => Promise<unknown>, everyMs: number) => {
    for (; state.running; await sleep(everyMs)) {
      const started = work().finally(() => pending.delete(started));
      pending.add(started);
    }
  };
  const loops = [repeat(call, 25), repeat(revoke, 2500), repeat(tryRevoked, 50)];
  return {
    answers,
    async stop() {
      state.running = false;
      await Promise.all(loops);
      await Promise.all(pending);
    },
  };
}
