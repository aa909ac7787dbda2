import { once } from 'node:events';
import { appendFileSync, chownSync, copyFileSync, cpSync, writeFileSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { join, relative } from 'node:path';
import { findClient } from '../../apps/cli/src/postgres/find-binaries.js';
import { run, serverAccount } from '../../apps/cli/src/postgres/run.js';
import { connectTo } from '../../libs/platform/src/connect-to.js';
import { createPool } from '../../libs/platform/src/create-pool.js';
import { sql } from '../support/database.js';
import { doctor } from '../support/doctor.js';
import { ownPostgres } from '../support/postgres.js';
import { scratchFolder, toolgate } from '../support/process.js';
import { describeWith } from '../support/programs.js';
import { relayTo } from '../support/relay.js';
import { storeCertificates } from '../support/store-certificates.js';
import { httpTool, serverEnv, startToolgate } from '../support/toolgate.js';
import { until } from '../support/until.js';
import { Upstream } from '../support/upstream.js';

const usesTls = 'SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()';

describeWith('openssl')('a Postgres with TLS', () => {
  let postgres: Awaited<ReturnType<typeof ownPostgres>>;
  let file: ReturnType<typeof storeCertificates>;
  const urlOf = (database: string, query = '') => postgres.url.replace(/postgres$/, `${database}?${query}`);
  const clientCertificate = () =>
    `sslcert=${file('client.crt')}&sslkey=${file('client.key')}&sslpassword=open-sesame`;

  beforeAll(async () => {
    file = storeCertificates();
    const folder = join(scratchFolder(), 'postgres');
    postgres = await ownPostgres(folder);
    for (const name of ['only_tls', 'only_plain', 'by_certificate', 'restored'])
      await sql(postgres.url, `CREATE DATABASE ${name}`);
    await postgres.crash();
    const account = serverAccount();
    for (const name of ['postgres.crt', 'postgres.key', 'ca.crt']) {
      copyFileSync(file(name), join(folder, 'data', name));
      if (account) chownSync(join(folder, 'data', name), account.uid, account.gid);
    }
    appendFileSync(
      join(folder, 'data/postgresql.conf'),
      `ssl = on\nssl_cert_file = 'postgres.crt'\nssl_key_file = 'postgres.key'\nssl_ca_file = 'ca.crt'\n`,
    );
    writeFileSync(
      join(folder, 'data/pg_hba.conf'),
      `host postgres all 127.0.0.1/32 scram-sha-256
       hostssl only_tls all 127.0.0.1/32 trust
       hostnossl only_plain all 127.0.0.1/32 trust
       hostssl by_certificate,restored all 127.0.0.1/32 cert\n`,
    );
    await postgres.restart();
  });
  afterAll(() => postgres.crash());

  /** `t` with TLS, `f` without, and `refused`. */
  async function byToolgate(url: string) {
    const client = await connectTo(url).catch(() => undefined);
    if (!client) return 'refused';
    return (await client.query(usesTls).finally(() => client.end())).rows[0].ssl ? 't' : 'f';
  }

  test('connects, encrypts and refuses exactly where psql does', async () => {
    const psql = await findClient('psql', 15);
    const servers = [
      process.env.TEST_POSTGRES_URL + '?',
      ...['postgres', 'only_tls', 'only_plain'].map((name) => urlOf(name)),
    ];
    const modes = ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full'].map(
      (mode) => `sslmode=${mode}`,
    );
    const roots = ['', `&sslrootcert=${file('ca.crt')}`, `&sslrootcert=${file('other-ca.crt')}`];
    const urls = [
      ...servers.flatMap((server) =>
        ['application_name=default', 'ssl=true', ...modes].flatMap((mode) =>
          roots.map((root) => server + mode + root),
        ),
      ),
      // The certificate does not have this name.
      ...modes.map((mode) => urlOf('only_tls', mode + roots[1]).replace('127.0.0.1', 'localhost')),
      ...modes.map((mode) => urlOf('by_certificate', `${mode}${roots[1]}&${clientCertificate()}`)),
      ...['none.crl', 'postgres.crl'].map((list) =>
        urlOf('only_tls', `sslmode=verify-ca${roots[1]}&sslcrl=${file(list)}`),
      ),
      urlOf('by_certificate', 'sslmode=require'),
      urlOf('by_certificate', clientCertificate().replace('sesame', 'wrong')),
      urlOf('only_tls', 'sslmode=require&ssl_max_protocol_version=TLSv1.1'),
      urlOf('only_tls', 'sslmode=Require'),
      urlOf('only_tls', 'ssl_min_protocol_version=tlsv1.2'),
      ...servers.flatMap((server) =>
        ['requiressl=1', 'channel_binding=require'].map((query) => server + query),
      ),
      urlOf('postgres', 'channel_binding=prefer'),
      urlOf('postgres', 'channel_binding=require&sslmode=disable'),
    ];
    const seen = new Set<string>();
    for (const url of urls) {
      const [theirs, ours] = await Promise.all([
        run(psql, ['-XAtwc', usesTls, url], { env: { HOME: process.env.HOME } }),
        byToolgate(url),
      ]);
      expect([url, ours]).toEqual([url, theirs.ok ? theirs.output.trim() : 'refused']);
      seen.add(ours);
    }
    expect(seen).toEqual(new Set(['t', 'f', 'refused']));
  });

  test('a refusal names its cause', async () => {
    const causes = {
      [urlOf('only_tls', `sslmode=require&sslrootcert=${file('other-ca.crt')}`)]: /self.signed.cert/i,
      [urlOf('only_tls', `sslrootcert=${file('other-ca.crt')}`)]: /self.signed.cert.*; then .*no encryption/i,
      [urlOf('only_tls', 'sslmode=verify-ca')]: /needs the CA's file in sslrootcert/,
      [urlOf('only_tls', 'sslmode=require&sslrootcert=/no/such.crt')]: /\/no\/such.crt, which does not exist/,
      [urlOf('only_tls', 'sslmode=require&sslrootcert=system')]: /needs sslmode=verify-full/,
      [urlOf('only_tls', 'sslmode=on')]: /must be one of disable, allow/,
      [`${process.env.TEST_POSTGRES_URL}?sslmode=require`]: /does not support SSL/,
    };
    for (const [url, cause] of Object.entries(causes)) await expect(connectTo(url)).rejects.toThrow(cause);
  });

  test('require_auth accepts only the methods that it allows', async () => {
    const lists = ['scram-sha-256', 'md5,none', '!none', '!password,!scram-sha-256'];
    const outcomes = (database: string) =>
      Promise.all(lists.map((list) => byToolgate(urlOf(database, `require_auth=${list}`))));
    expect(await outcomes('postgres')).toEqual(['t', 'refused', 't', 'refused']);
    expect(await outcomes('only_tls')).toEqual(['refused', 't', 'refused', 't']);
  });

  test('a server that asks for the password in clear does not get it', async () => {
    let received = '';
    const server = createServer((socket) => {
      socket.once('data', () => socket.write(Buffer.from('R\0\0\0\x08\0\0\0\x03')));
      socket.on('data', (bytes) => (received += bytes.toString())).on('close', () => server.close());
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const closed = once(server, 'close');
    const url = `postgres://me:hunter2@127.0.0.1:${(server.address() as AddressInfo).port}/x?sslmode=disable`;
    await expect(connectTo(`${url}&channel_binding=require`)).rejects.toThrow(
      "the server's method is password",
    );
    await closed;
    expect(received).toContain('toolgate');
    expect(received).not.toContain('hunter2');
  });

  test('by default, a pool follows its address from a server without TLS to one that demands it', async () => {
    await sql(process.env.TEST_POSTGRES_URL!, 'CREATE DATABASE only_tls');
    const relay = await relayTo(process.env.TEST_POSTGRES_URL!.replace(/postgres$/, 'only_tls'));
    const pool = createPool(relay.url, { max: 3 });
    const threeAtOnce = async () =>
      (await Promise.all([1, 2, 3].map(() => pool.query(usesTls)))).map(({ rows }) => rows[0].ssl);
    try {
      expect(await threeAtOnce()).toEqual([false, false, false]);
      relay.switchTo(postgres.url);
      await until(() => pool.totalCount === 0);
      expect(await threeAtOnce()).toEqual([true, true, true]);
    } finally {
      await pool.end();
      relay.close();
    }
  });

  test('the server, its queue, a backup and a restore all read the settings alike', async () => {
    const database = urlOf(
      'by_certificate',
      `sslmode=verify-full&sslrootcert=${file('ca.crt')}&${clientCertificate()}`,
    );
    const upstream = await Upstream.start();
    const { owner, command } = await startToolgate(database);
    await owner.apply({
      upstreams: [{ name: 'up', url: upstream.url }],
      tools: [httpTool('later', { execution: 'queued' })],
    });
    const caller = await owner.withRules('all', [{ decision: 'allow', tools: ['*'] }]);
    expect((await caller.invoke('later', {}, { prefer: 'wait=30' })).body.status).toBe('succeeded');
    await Promise.all([command.stop(), upstream.close()]);
    expect(command.stderr).not.toMatch(/warn/i);

    // From variables, with a relative path, and with a CA that the system trusts.
    const backup = join(scratchFolder(), 'backup');
    const env = {
      ...serverEnv(urlOf('by_certificate', 'sslpassword=open-sesame')),
      PGSSLROOTCERT: 'system',
      PGSSLCERT: relative('.', file('client.crt')),
      PGSSLKEY: file('client.key'),
    };
    expect(await toolgate(['backup', backup], env)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('certificate'),
    });
    expect(await toolgate(['backup', backup], { ...env, SSL_CERT_FILE: file('ca.crt') })).toMatchObject({
      code: 0,
      stderr: '',
    });

    // From the files in ~/.postgresql.
    const home = scratchFolder();
    for (const [from, to] of [
      ['ca.crt', 'root.crt'],
      ['client.crt', 'postgresql.crt'],
      ['client.key', 'postgresql.key'],
    ])
      cpSync(file(from), join(home, '.postgresql', to));
    const atHome = {
      ...serverEnv(urlOf('restored', 'sslpassword=open-sesame')),
      HOME: home,
      PGSSLMODE: 'verify-ca',
    };
    expect(await toolgate(['restore', backup], atHome)).toMatchObject({ code: 0, stderr: '' });
    expect((await doctor(atHome)).Postgres).toMatch(/^ok: .*with TLS. Its tables are up to date/);
  });
});
