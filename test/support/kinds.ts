import { obedient, runCalls } from './model.js';
import { objectOf, type Client, type Server } from './toolgate.js';
import { until } from './until.js';
import { gate, json, Upstream, type Seen } from './upstream.js';

export const kinds = ['plain', 'keyed', 'queued', 'approved', 'workflow', 'agent'] as const;
export type Kind = (typeof kinds)[number];

/** Whether a worker runs calls of this kind. */
export const waits = (kind: Kind) => kind === 'queued' || kind === 'approved';

export const isOpen = (status?: string) => ['queued', 'running', 'awaiting_approval'].includes(status!);

/** What a caller was told, or an agent's model. A record has the same fields. */
export interface Told {
  id?: string;
  status: string;
  error?: { code: string; message: string };
}

/** For example `succeeded`, or `refused circuit_open`. */
export const ending = ({ status, error }: Told) => (error ? `${status} ${error.code}` : status);

/** Does the same for all kinds at once, and gives the results by kind. */
export async function forKinds<T>(work: (kind: Kind) => T | Promise<T>) {
  const results = await Promise.all(kinds.map(async (kind) => [kind, await work(kind)]));
  return Object.fromEntries(results) as Record<Kind, T>;
}

const upstreams: Upstream[] = [];
afterAll(() => Promise.all(upstreams.map((upstream) => upstream.close())));

async function startUpstream() {
  const upstream = await Upstream.start();
  upstreams.push(upstream);
  return upstream;
}

const parameters = objectOf({ token: { type: 'string' } }, ['token']);
const tokenOf = ({ body, url }: Seen): string =>
  body ? JSON.parse(body).token : new URLSearchParams(url.split('?')[1]).get('token');

export interface Settings {
  tool?: object;
  upstream?: object;
  method?: string;
}

/**
 * Prepares a server for every kind of call. Each `target` is a new tool on an upstream of its own, so tests can share
 * the server and run at once. A call is named by its one argument, `token`.
 */
export async function prepareKinds({ owner }: Server) {
  const provider = await startUpstream();
  provider.handler = obedient;
  await owner.apply({
    upstreams: [{ name: 'provider', kind: 'model', url: provider.url }],
    agents: [{ name: 'agent', upstream: 'provider', model: 'the-model' }],
  });
  const allowed = { decision: 'allow', tools: ['*'], agents: ['*'] };
  const caller = await owner.withRules('caller', [allowed, { decision: 'ask', tools: ['approved_*'] }]);
  /** Another principal, who needs no approval. */
  const other = await owner.withRules('other', [allowed]);
  let targets = 0;

  async function target(kind: Kind, settings: Settings = {}) {
    const tool = `${kind}_${++targets}`;
    const upstream = await startUpstream();
    const steps = [{ id: 'only', tool, arguments: { token: { from: 'input.token' } } }];
    const workflow = { name: `${tool}_flow`, parameters, timeoutMs: 80_000, workflow: { steps } };
    await owner.apply({
      upstreams: [{ name: tool, url: upstream.url, ...settings.upstream }],
      tools: [
        {
          name: tool,
          parameters,
          timeoutMs: 60_000,
          execution: kind === 'queued' ? 'queued' : 'inline',
          http: { upstream: tool, method: settings.method ?? 'POST', path: '/' },
          ...settings.tool,
        },
        ...(kind === 'workflow' ? [workflow] : []),
      ],
    });
    /** The tool that the caller names. */
    const called = kind === 'workflow' ? workflow.name : tool;
    const sent = (token: string) => upstream.requests.filter((seen) => tokenOf(seen) === token).length;

    /** The first answer, which may be that the call waits. */
    async function send(token: string, client = caller, keyed = kind === 'keyed'): Promise<Told> {
      const headers = keyed ? { 'idempotency-key': `${tool} ${token}` } : undefined;
      if (kind !== 'agent') {
        const { body } = await client.invoke(called, { token }, headers);
        return { status: 'refused', ...body };
      }
      const { error, results, ids } = await runCalls(client, 'agent', [[tool, { token }]], headers);
      return error
        ? { status: 'refused', error }
        : { id: ids[0], status: 'succeeded', ...JSON.parse(results[0]) };
    }

    /** Sends a call, and approves it if it needs that. */
    async function start(token: string, client?: Client, keyed?: boolean) {
      const told = await send(token, client, keyed);
      if (told.status === 'awaiting_approval')
        expect((await owner.post(`/api/invocations/${told.id}/approve`)).status).toBe(200);
      return told;
    }

    /** The last answer. */
    async function call(token: string, client = caller, keyed?: boolean): Promise<Told> {
      const told = await start(token, client, keyed);
      return isOpen(told.status) ? client.ended(told.id!) : told;
    }

    /** The caller's records, once all have ended. A workflow's comes before its step's. */
    async function records(): Promise<Told[]> {
      const read = async (name: string) => owner.all(`/api/invocations?tool=${name}&principal=caller`);
      return until(async () => {
        const found = (await Promise.all([...new Set([called, tool])].map(read))).flat();
        return found.every(({ status }) => !isOpen(status)) ? found : undefined;
      }, 45_000);
    }

    /** Opens the breaker. It stays open until `close`, because the upstream holds the one call that is let through. */
    async function openBreaker(client = other) {
      const invoke = (token: string) => client.invoke(tool, { token }, { prefer: 'wait=60' });
      const [before, probe] = [upstream.handler, gate()];
      upstream.handler = (response, seen) =>
        (({ failing: json({}, 500), probe: probe.handler })[tokenOf(seen)] ?? before)(response, seen);
      await until(async () => {
        await Promise.all(Array.from({ length: 10 - sent('failing') }, () => invoke('failing')));
        return sent('failing') >= 10;
      });
      let probing: Promise<unknown> | undefined;
      await until(() => {
        if (sent('probe') > 0) return true;
        probing ??= invoke('probe').finally(() => (probing = undefined));
        return false;
      });
      return {
        async close() {
          probe.open();
          await probing;
        },
      };
    }

    return { tool, upstream, sent, send, start, call, records, openBreaker };
  }

  return { owner, caller, other, target };
}

export type Prepared = Awaited<ReturnType<typeof prepareKinds>>;
