import { upstreamKind, upstreamSettingsSchema, type UpstreamEntry } from '#contracts';
import type { Findings, Path, Sentence } from '#kernel';
import { checkCertificates } from './check-certificates.js';
import { connectors } from './connectors.js';
import { checkReplyConditions } from './http/reply-conditions.js';
import { say } from './sentences.js';

/** Refuses what the upstream's kind does not support. Gives the entry as it is to be stored. */
export function checkUpstream(entry: UpstreamEntry, at: Path, findings: Findings): UpstreamEntry {
  const refuse = (field: string, text: Sentence): void => findings.refuse([...at, field], text);
  for (const field of upstreamSettingsSchema.keyof().options) {
    const kinds = upstreamKind.options.filter((kind) => connectors[kind].settings.includes(field));
    if (entry[field] !== undefined && !kinds.includes(entry.kind))
      refuse(field, say('only_for_kind', { kinds }));
  }
  connectors[entry.kind].checkEntry(entry, refuse);
  checkReplyConditions(entry.failsWhen, [...at, 'failsWhen'], findings);
  const tls =
    entry.tls && checkCertificates(entry.tls, (field, text) => findings.refuse([...at, 'tls', field], text));
  return { ...entry, tls };
}
