import { bindingOf, type Definition } from '#contracts';
import { ok, type JsonObject, type Problem, type Result } from '#kernel';
import { prepareBuiltin } from './builtin/builtins.js';
import type { CheckedCall, Outbound, UpstreamClient } from './connector.js';
import { connectors } from './connectors.js';
import type { Send } from './exchange.js';
import { say } from './sentences.js';

const noUpstream: Send = () =>
  Promise.resolve({
    kind: 'broken',
    sent: false,
    lasting: true,
    cause: say('upstream_unusable').message,
  });

/** Builds a tool's request, and sends nothing. It fails for arguments that cannot be sent. */
export function prepareCall(
  client: UpstreamClient | undefined,
  outbound: Outbound,
  call: CheckedCall,
): Result<Send, Problem[]> {
  const { builtin } = call.version.definition;
  return builtin ? prepareBuiltin(builtin, call.args) : (client?.prepare?.(outbound, call) ?? ok(noUpstream));
}

/** What rules must test: the arguments as the tool's upstream will read them. */
export function argumentsAsSent(definition: Definition, args: JsonObject): JsonObject {
  const bound = bindingOf(definition);
  return (bound && connectors[bound.kind].argumentsAsSent?.(bound.binding, args)) ?? args;
}
