import { upstreamKind, upstreamSettingsSchema, type UpstreamEntry } from '#contracts';
import type { Findings, Path } from '#kernel';
import { connectors } from './connectors.js';

/** Refuses what the upstream's kind does not support. */
export function checkUpstream(entry: UpstreamEntry, at: Path, findings: Findings): void {
  const refuse = (field: string, message: string): void => findings.refuse([...at, field], message);
  for (const field of upstreamSettingsSchema.keyof().options) {
    const kinds = upstreamKind.options.filter((kind) => connectors[kind].settings.includes(field));
    if (entry[field] !== undefined && !kinds.includes(entry.kind))
      refuse(field, `is only for kind: ${kinds.join(' or ')}`);
  }
  connectors[entry.kind].checkEntry(entry, refuse);
}
