import {
  chownSync,
  closeSync,
  existsSync,
  mkdirSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import pg from 'pg';
import { OperatorError } from '#kernel';
import { remark } from '../client/print.js';
import { freePort } from './free-port.js';
import { findBinaries } from './find-binaries.js';
import { causeIn, run, serverAccount, type Account } from './run.js';

const readIfThere = (file: string): string => (existsSync(file) ? readFileSync(file, 'utf8') : '');

/** A private Postgres in one folder, on loopback, with a password. */
export class Cluster {
  /** How Postgres's programs name the folder. Root hands it over as a descriptor, since its parents may be closed to them. */
  private readonly seenAs: string;

  private constructor(
    readonly folder: string,
    private readonly password: string,
    private readonly bin: string,
    private readonly account?: Account,
  ) {
    this.seenAs = account ? '/proc/self/fd/3' : folder;
  }

  /** Creates the cluster if the folder has none. */
  static async open(folder: string, password: string): Promise<Cluster> {
    const account = serverAccount();
    const major = parseInt(readIfThere(join(folder, 'data/PG_VERSION'))) || undefined;
    const cluster = new Cluster(folder, password, await findBinaries(major, account), account);
    if (major === undefined) await cluster.create();
    return cluster;
  }

  /** The URL of this cluster's server, if one is up: another process's, or one left over from a crash. */
  async findRunning(): Promise<string | undefined> {
    // Asking the server is surer than its pid, which another process may have by now.
    const port = parseInt(readIfThere(join(this.folder, 'data/postmaster.pid')).split('\n')[3] ?? '');
    if (!port) return undefined;
    const client = new pg.Client({
      connectionString: this.urlAt(port),
      connectionTimeoutMillis: 2000,
      ssl: false,
    }).on('error', () => undefined);
    return client.connect().then(
      () => client.end().then(() => this.urlAt(port)),
      () => undefined,
    );
  }

  async start(port?: number): Promise<string> {
    const chosen = port ?? (await freePort());
    const log = join(this.folder, 'log');
    if (existsSync(log)) renameSync(log, `${log}.old`);
    const options = `-p ${chosen} -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c jit=off -c log_checkpoints=off`;
    const started = await this.tool('pg_ctl', [
      'start',
      '--wait',
      '--timeout=600',
      '-D',
      `${this.seenAs}/data`,
      '-l',
      `${this.seenAs}/log`,
      '-o',
      options,
    ]);
    if (started.ok) return this.urlAt(chosen);
    throw new OperatorError(
      `Postgres did not start in ${this.folder}: ${causeIn(readIfThere(log) || started.output)}`,
    );
  }

  async stop(mode: 'fast' | 'immediate' = 'fast'): Promise<void> {
    await this.tool('pg_ctl', ['stop', '--wait', '-m', mode, '-D', `${this.seenAs}/data`]);
  }

  private urlAt(port: number): string {
    return `postgres://toolgate:${encodeURIComponent(this.password)}@127.0.0.1:${port}/postgres`;
  }

  /** Made under another name and then moved, so that an interrupted start leaves no half of a cluster. */
  private async create(): Promise<void> {
    remark('Creating a private Postgres…');
    const draft = `draft-${process.pid}`;
    const passwordFile = join(this.folder, `${draft}.password`);
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    writeFileSync(passwordFile, this.password, { mode: 0o600 });
    try {
      if (this.account)
        for (const path of [this.folder, passwordFile]) chownSync(path, this.account.uid, this.account.gid);
      const settings = [
        '--username=toolgate',
        '--auth=scram-sha-256',
        '--encoding=UTF8',
        '--locale=C',
        '--data-checksums',
      ];
      const made = await this.tool('initdb', [
        '-D',
        `${this.seenAs}/${draft}`,
        `--pwfile=${this.seenAs}/${draft}.password`,
        ...settings,
      ]);
      if (!made.ok)
        throw new OperatorError(`Postgres could not create ${this.folder}: ${causeIn(made.output)}`);
      if (!existsSync(join(this.folder, 'data')))
        renameSync(join(this.folder, draft), join(this.folder, 'data'));
    } finally {
      for (const path of [passwordFile, join(this.folder, draft)])
        rmSync(path, { recursive: true, force: true });
    }
  }

  private async tool(name: string, args: readonly string[]): ReturnType<typeof run> {
    const descriptor = openSync(this.folder, 'r');
    return run(join(this.bin, name), args, { account: this.account, descriptor }).finally(() =>
      closeSync(descriptor),
    );
  }
}
