import { existsSync, readFileSync } from 'node:fs';
import { rootCertificates } from 'node:tls';

/** Where Debian, Red Hat, SUSE and macOS keep their CAs. */
const bundles = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/ssl/cert.pem',
];

/** The CAs that Node, the operating system and the operator trust, as PEM. */
export function trustedCas(env: NodeJS.ProcessEnv): string {
  const files = [env.SSL_CERT_FILE || bundles.find(existsSync), env.NODE_EXTRA_CA_CERTS];
  const more = files.flatMap((file) => (file && existsSync(file) ? readFileSync(file, 'utf8') : []));
  return [...rootCertificates, ...more].join('\n');
}
