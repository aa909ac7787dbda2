import type { Exchange } from '#connectors';
import type { Invocation } from '#contracts';
import type { Ending } from '#platform';

export function callSpan({ id, tool, version, status, error }: Invocation): Ending {
  // Without a version, the name may be one that a model made up.
  const known = version === null ? undefined : tool;
  return {
    name: known ? `execute_tool ${known}` : 'execute_tool',
    attributes: {
      'gen_ai.operation.name': 'execute_tool',
      'gen_ai.tool.name': known,
      'toolgate.invocation.id': id,
      'toolgate.tool.version': version ?? undefined,
      'toolgate.status': status,
      'error.type': error?.code,
    },
    failed: error !== undefined,
  };
}

export function attemptSpan(exchange: Exchange): Ending {
  const status = exchange.kind === 'reply' ? exchange.status : undefined;
  return {
    name: 'attempt',
    attributes: { 'http.response.status_code': status },
    failed: exchange.kind === 'broken' || (status ?? 200) >= 400,
  };
}
