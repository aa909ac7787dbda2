import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratchFolder } from './process.js';

/** A private CA, made with openssl. */
export function newAuthority(name = 'Test CA', parent?: { folder: string }) {
  const folder = scratchFolder();
  const openssl = (line: string, ...more: string[]) =>
    execFileSync('openssl', [...line.split(' '), ...more], { cwd: folder, stdio: 'pipe' });
  const newKey = '-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes';
  const read = (file: string) => readFileSync(join(folder, file), 'utf8');
  openssl(
    `req -x509 ${newKey} -keyout ca.key -out ca.pem -days 2 -subj`,
    `/CN=${name}`,
    ...(parent ? ['-CA', join(parent.folder, 'ca.pem'), '-CAkey', join(parent.folder, 'ca.key')] : []),
  );
  return {
    folder,
    ca: read('ca.pem'),
    /** Also writes NAME.pem and NAME.key. With -1 days it has expired. */
    issue(cn: string, { hosts = 'IP:127.0.0.1,IP:127.0.0.2,DNS:localhost', days = 2 } = {}) {
      writeFileSync(join(folder, 'names'), `subjectAltName=${hosts}`);
      openssl(`req ${newKey} -keyout ${cn}.key -out request -subj /CN=${cn}`);
      openssl(`x509 -req -in request -CA ca.pem -CAkey ca.key -extfile names -days ${days} -out ${cn}.pem`);
      return { cert: read(`${cn}.pem`), key: read(`${cn}.key`) };
    },
  };
}
