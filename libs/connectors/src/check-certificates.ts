import { createPrivateKey, X509Certificate, type KeyObject } from 'node:crypto';
import type { UpstreamEntry } from '#contracts';
import type { Sentence } from '#kernel';
import { say } from './sentences.js';

type Tls = NonNullable<UpstreamEntry['tls']>;
type Refuse = (field: keyof Tls, text: Sentence) => void;

/** Gives `tls` with nothing but certificates in `ca` and `cert`. Those are shown to auditors, and one file often holds the key too. */
export function checkCertificates(tls: Tls, refuse: Refuse): Tls {
  const only = (field: 'ca' | 'cert', text: string): string => {
    const pem = certificatesIn(text).join('');
    if (!pem) refuse(field, say('not_a_certificate', { example: '${file:PATH}' }));
    return pem;
  };
  const { ca, cert, key } = tls;
  if (key !== undefined && cert === undefined) refuse('cert', say('key_needs_certificate'));
  if (typeof key === 'string' && !keyIn(key))
    refuse(
      'key',
      key.includes('ENCRYPTED') ? say('key_has_passphrase') : say('not_a_key', { example: '${file:PATH}' }),
    );
  return {
    ca: ca === undefined ? ca : only('ca', ca),
    cert: typeof cert === 'string' ? only('cert', cert) : cert,
    key,
  };
}

/** False only where both are there to compare. */
export function keyFitsCertificate({ cert, key }: Tls): boolean {
  const privateKey = typeof key === 'string' && keyIn(key);
  return !privateKey || typeof cert !== 'string' || new X509Certificate(cert).checkPrivateKey(privateKey);
}

/** None, if one of them is damaged. */
function certificatesIn(text: string): string[] {
  const blocks = text.match(/-----BEGIN CERTIFICATE-----[^-]*(-----END CERTIFICATE-----)?/g) ?? [];
  try {
    return blocks.map((block) => String(new X509Certificate(block.replace(/\s*\n\s*/g, '\n'))));
  } catch {
    return [];
  }
}

function keyIn(text: string): KeyObject | undefined {
  try {
    return createPrivateKey({ key: text, passphrase: '' });
  } catch {
    return undefined;
  }
}
