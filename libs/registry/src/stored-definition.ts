import type { Definition } from '#contracts';
import { limits, readStored } from '#kernel';

// A stored inline workflow with the default timeoutMs and no waitingTimeoutMs has the default of that too. Versions
// never change, so the other case, an admin who wrote that same timeoutMs, is the one that is spelt out.
const storesDefault = ({ workflow, execution, timeoutMs }: Definition): boolean =>
  workflow !== undefined && execution === 'inline' && timeoutMs === limits.inlineTimeoutMsDefault;

export function toStored(definition: Definition): Definition {
  if (!storesDefault(definition)) return definition;
  const { timeoutMs, waitingTimeoutMs = timeoutMs } = definition;
  const isDefault = waitingTimeoutMs === limits.queuedTimeoutMsDefault;
  return { ...definition, waitingTimeoutMs: isDefault ? undefined : waitingTimeoutMs };
}

export function readDefinition(text: string): Definition {
  const stored = readStored<Definition>(text);
  if (!storesDefault(stored)) return stored;
  const { timeoutMs, waitingTimeoutMs = limits.queuedTimeoutMsDefault } = stored;
  return { ...stored, waitingTimeoutMs: waitingTimeoutMs === timeoutMs ? undefined : waitingTimeoutMs };
}
