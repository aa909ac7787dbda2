import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { scratchFolder } from './process.js';
import { programPath } from './programs.js';
import { until } from './until.js';
import { closedUrl } from './upstream.js';

const children: ChildProcess[] = [];
afterAll(() => Promise.all(children.map(async (child) => child.kill() && once(child, 'exit'))));

async function serve(program: string, args: string[], configOf: (port: string, folder: string) => string) {
  const [{ port }, folder] = [new URL(await closedUrl()), scratchFolder()];
  writeFileSync(join(folder, 'config'), configOf(port, folder));
  const child = spawn(programPath(program)!, [...args, '-c', join(folder, 'config')]);
  children.push(child);
  const served = { port, log: '' };
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (served.log += text));
  await until(async () => {
    if (child.exitCode !== null) throw new Error(`${program} did not start: ${served.log}`);
    const socket = connect(Number(port), '127.0.0.1');
    return once(socket, 'connect').then(
      () => socket.destroy(),
      () => false,
    );
  });
  return served;
}

/** Its login is ann:sesame-1234. It connects only to loopback, and from 127.0.0.9, by which a server can tell. */
export const startTinyproxy = () =>
  serve('tinyproxy', ['-d'], (port, folder) => {
    writeFileSync(join(folder, 'hosts'), '^127\\.0\\.0\\.[12]$\n^localhost$\n');
    return `Port ${port}\nListen 127.0.0.1\nBind 127.0.0.9\nBasicAuth ann sesame-1234\nFilter "${folder}/hosts"\nFilterDefaultDeny Yes\n`;
  });

/** In front of `backend`, with server.pem from `certificates`. It requires a client certificate from the CA there. */
export const startNginx = (certificates: string, backend: string) =>
  serve(
    'nginx',
    ['-e', 'stderr'],
    (port, folder) => `daemon off; master_process off; pid ${folder}/pid; events {}
      http {
        access_log off;
        ${['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((kind) => `${kind}_temp_path ${folder};`).join(' ')}
        server {
          listen 127.0.0.1:${port} ssl;
          ssl_certificate ${certificates}/server.pem; ssl_certificate_key ${certificates}/server.key;
          ssl_client_certificate ${certificates}/ca.pem; ssl_verify_client on;
          location / {
            proxy_pass ${backend};
            proxy_set_header X-Client $ssl_client_s_dn; proxy_set_header X-From $remote_addr;
          }
        }
      }`,
  );
