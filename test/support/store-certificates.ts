import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratchFolder } from './process.js';

/**
 * Two CAs, and what the first has signed, as `NAME.crt` and `NAME.key`. `none.crl` and `postgres.crl` are named for what
 * they revoke. Returns the path of a file by its name.
 */
export function storeCertificates() {
  const folder = scratchFolder();
  const openssl = (line: string) => execFileSync('openssl', line.split(' '), { cwd: folder, stdio: 'pipe' });
  const make = (name: string, subject: string, more: string) =>
    openssl(
      `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -days 2 -subj /CN=${subject} -keyout ${name}.key -out ${name}.crt ${more}`,
    );
  const signed = '-CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE';
  make('ca', 'ca', '-nodes');
  make('other-ca', 'other', '-nodes');
  // The address is only in the common name, which libpq accepts and Node does not.
  make('postgres', '127.0.0.1', `${signed} -nodes`);
  make('redis', 'redis', `${signed} -nodes -addext subjectAltName=DNS:localhost`);
  make('client', 'toolgate', `${signed} -passout pass:open-sesame`);
  writeFileSync(
    join(folder, 'ca.conf'),
    '[ca]\ndefault_ca = own\n[own]\ndatabase = index\ndefault_md = sha256\n',
  );
  writeFileSync(join(folder, 'index'), '');
  for (const action of [
    '-gencrl -crldays 2 -out none.crl',
    '-revoke postgres.crt',
    '-gencrl -crldays 2 -out postgres.crl',
  ])
    openssl(`ca -config ca.conf -cert ca.crt -keyfile ca.key ${action}`);
  return (name: string) => join(folder, name);
}
