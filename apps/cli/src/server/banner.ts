export interface Started {
  gateway?: string;
  admin?: string;
  metrics?: string;
  /** Only at the start that made it. */
  ownerKey?: string;
  signInLink?: string;
  /** By principal. */
  demoKeys?: Record<string, string>;
  demoAgent?: string;
}

export const ownerKeyNotice = (key: string): string =>
  `The owner's key, shown only this once (if it is lost: toolgate keys recover)\n  ${key}`;

export function banner({
  gateway,
  admin,
  metrics,
  ownerKey,
  signInLink,
  demoKeys = {},
  demoAgent,
}: Started): string {
  const servers = [
    ['Gateway  ', gateway],
    ['Admin API', admin],
  ].flatMap(([name, url]) => (url ? `  ${name}  ${url}   reference: ${url}/docs` : []));
  const keys = Object.entries(demoKeys).map(([name, key]) => `  ${name.padEnd(16)}${key}`);
  const { 'demo-support': support, 'demo-auditor': auditor } = demoKeys;
  const invoke = (tool: string, args: string): string =>
    `  curl -s ${gateway}/v1/tools/${tool}/invoke -H 'Authorization: Bearer ${support}' -H 'Content-Type: application/json' -d '{"arguments":${args}}'`;

  const sections = [
    ['Toolgate is ready.', ...servers, ...(metrics ? [`  Metrics    ${metrics}/metrics`] : [])].join('\n'),
    signInLink
      ? `The console. This link signs the owner in, once, within an hour:\n  ${signInLink}`
      : admin && `The console is at ${admin}`,
    ownerKey && ownerKeyNotice(ownerKey),
    keys.length > 0 && ['Demo keys', ...keys].join('\n'),
    gateway && support && `Support may read an order:\n${invoke('get_order', '{"order_id":"202405180001"}')}`,
    gateway &&
      support &&
      `Support may not refund more than 100:\n${invoke('refund_order', '{"order_id":"202405180001","amount":250}')}`,
    admin &&
      auditor &&
      `The auditor sees both calls:\n  curl -s '${admin}/api/invocations?principal=demo-support&limit=2' -H 'Authorization: Bearer ${auditor}'`,
    gateway &&
      support &&
      (demoAgent
        ? `Talk to the agent, here or from any OpenAI client with the base URL ${gateway}/v1 and the model ${demoAgent}:\n  npx toolgate chat --url ${gateway} --key ${support} 'Where is order 202405180001?'`
        : 'For an agent to talk to, start with OPENAI_MODEL set, and OPENAI_API_KEY or OPENAI_BASE_URL.'),
    'Ctrl-C stops everything.',
  ];
  return `\n${sections.filter(Boolean).join('\n\n')}`;
}
