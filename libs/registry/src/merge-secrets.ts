import { keyFitsCertificate, secretFilesOf } from '#connectors';
import type { UpstreamEntry } from '#contracts';
import type { Findings, Path } from '#kernel';
import { say } from './sentences.js';
import { scopeOf, withoutLogin, withSecrets, type UpstreamSecrets } from './upstream-secrets.js';

interface Old {
  readonly entry: UpstreamEntry;
  readonly secrets: UpstreamSecrets;
}

/** A secret that is omitted is kept, unless it would then go somewhere else, or by another way. */
export function mergeSecrets(
  entry: UpstreamEntry,
  old: Old | undefined,
  at: Path,
  findings: Findings,
): UpstreamSecrets {
  const { headers, query, oauth, tls, proxy } = entry;
  const moved = old && whatMoved(old.entry, entry);
  const kept = (!moved && old?.secrets) || {};
  const wholeQuery = query ?? kept.query ?? {};
  const login = proxy ? new URL(proxy) : undefined;
  const secrets = {
    headers: headers ?? kept.headers ?? {},
    query: Object.keys(wholeQuery).length > 0 ? wholeQuery : undefined,
    clientSecret: oauth && (oauth.clientSecret ?? kept.clientSecret),
    tlsKey: tls?.cert === undefined ? undefined : (tls.key ?? kept.tlsKey),
    proxy: login?.username || login?.password ? login.href : kept.proxy,
  };

  if (moved) warnOfDropped(entry, old, secrets, [...at, ...moved], findings);
  for (const [field, values] of Object.entries({ headers, query }))
    for (const [name, value] of Object.entries(values ?? {}))
      if (typeof value === 'string' && /\$\{.+\}/.test(value))
        findings.warn([...at, field, name], say('header_has_placeholder', { placeholder: '${...}' }));
  if (oauth && !secrets.clientSecret)
    findings.warn([...at, 'oauth', 'clientSecret'], say('client_secret_missing'));
  if (tls?.cert && !secrets.tlsKey) findings.warn([...at, 'tls', 'key'], say('tls_key_missing'));

  const whole = withSecrets(entry, secrets);
  if (whole.tls && !keyFitsCertificate(whole.tls))
    findings.refuse([...at, 'tls', 'key'], say('tls_key_mismatch'));
  // With either, an admin could read the operator's file on its way.
  if (secretFilesOf(whole).length > 0) {
    if (proxy !== undefined) findings.refuse([...at, 'proxy'], say('secret_file_takes_no_proxy'));
    if (tls?.ca) findings.refuse([...at, 'tls', 'ca'], say('secret_file_takes_no_ca'));
  }
  return secrets;
}

/** The path of the field whose change drops the secrets. */
function whatMoved(old: UpstreamEntry, entry: UpstreamEntry): Path | undefined {
  if (withoutLogin(old.proxy) !== withoutLogin(entry.proxy)) return ['proxy'];
  if (old.tls?.ca !== entry.tls?.ca) return ['tls', 'ca'];
  if (scopeOf(old) !== scopeOf(entry)) return ['url'];
  return old.oauth && entry.oauth && old.oauth.tokenUrl !== entry.oauth.tokenUrl
    ? ['oauth', 'tokenUrl']
    : undefined;
}

function warnOfDropped(
  entry: UpstreamEntry,
  old: Old,
  now: UpstreamSecrets,
  at: Path,
  findings: Findings,
): void {
  const { headers, query, proxy } = old.secrets;
  const names = [
    ...Object.keys((!entry.headers && headers) || {}).sort(),
    ...Object.keys((!entry.query && query) || {}).map((name) => `query.${name}`),
    ...(proxy && entry.proxy && !now.proxy ? ['proxy'] : []),
  ];
  if (names.length > 0) findings.warn(at, say('headers_dropped', { names }));
}
