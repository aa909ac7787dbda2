import pg from 'pg';
import { codeOf, limits, messageOf } from '#kernel';
import { isPooled, startSession } from './pooler.js';
import { readPostgresTls, tlsOptionsOf, triesOf, withoutTls } from './postgres-tls.js';

export interface PoolOptions extends pg.PoolConfig {
  /** Postgres's settings for each connection. They are set once it is open, since PgBouncer refuses them in the login. */
  readonly session?: Readonly<Record<string, string | number>>;
}

type Connected = (
  error: Error | undefined,
  client?: pg.PoolClient,
  release?: pg.PoolClient['release'],
) => void;

const ignore = (): void => undefined;

const hasNoTls = (error: unknown): boolean => messageOf(error).includes('does not support SSL');

/** Whether a try with TLS could pass where one without it failed, or the reverse: by pg_hba.conf, a pooler or the handshake. */
const dependsOnTls = (error: unknown): boolean =>
  hasNoTls(error) ||
  /^(28000$|ERR_SSL_|UNABLE_TO_)|CERT|CRL/.test(codeOf(error) ?? '') ||
  messageOf(error).includes('SSL required');

/** Every connection to Postgres comes from here, so that all read the URL alike and all pass a pooler. */
export function createPool(url: string, { session = {}, ...options }: PoolOptions): pg.Pool {
  const config = {
    connectionString: withoutTls(url),
    application_name: 'toolgate',
    connectionTimeoutMillis: limits.databaseConnectMsMax,
    idleTimeoutMillis: limits.databaseIdleMs,
    keepAlive: true,
    ...options,
  };
  // `prefer` and `allow` have two ways to connect, and a client of pg connects only once. So a client that is refused
  // switches the way for those after it, and the pool asks for one more.
  let secondWayUntil = 0;
  const worthAnotherTry = new WeakSet<Error>();

  class Client extends pg.Client {
    private readonly plan: Try;

    constructor() {
      const plan = planTry(url, performance.now() < secondWayUntil);
      super({ ...config, ...plan.config });
      this.plan = plan;
    }

    // A pool always passes a callback. The first signature is only there for pg's type.
    override connect(): Promise<pg.Client>;
    override connect(done: (error: Error) => void): void;
    override connect(done: (error: Error) => void = ignore): Promise<pg.Client> | void {
      if (this.plan.error) return process.nextTick(done, this.plan.error);
      super.connect((error: Error) => {
        if (this.plan.otherWay && error && dependsOnTls(error)) {
          secondWayUntil = this.plan.otherWay === 'second' ? performance.now() + limits.tlsFallbackMs : 0;
          worthAnotherTry.add(error);
        }
        done(error);
        // pg leaves it to the server to close a connection that failed.
        if (error) this.connection.stream.destroy();
      });
    }
  }

  class Pool extends pg.Pool {
    override connect(): Promise<pg.PoolClient>;
    override connect(done: Connected): void;
    override connect(done?: Connected): Promise<pg.PoolClient> | void {
      const connected = super.connect().catch((first: Error) => {
        if (!worthAnotherTry.has(first)) throw first;
        return super.connect().catch((second: Error) => {
          if (hasNoTls(second)) throw first;
          if (!hasNoTls(first)) second.message = `${first.message}; then ${second.message}`;
          throw second;
        });
      });
      if (!done) return connected;
      connected.then((client) => done(undefined, client, (error) => client.release(error)), done);
    }
  }

  async function setUp(client: pg.ClientBase): Promise<void> {
    // A lost connection also fails its next query, which reports it. Unheard, the event would end the process.
    client.on('error', ignore);
    await startSession(client, session, config.connectionTimeoutMillis);
    // An idle connection holds one of the pooler's few, which another process may be waiting for.
    if (isPooled(client) && config.idleTimeoutMillis) pool.options.idleTimeoutMillis = limits.pooledIdleMs;
  }

  // oxlint-disable-next-line no-misused-promises -- pg awaits the hook, though its type says otherwise
  const pool = new Pool({ ...config, Client, onConnect: setUp });
  return pool.on('error', ignore);
}

interface Try {
  readonly config: pg.ClientConfig;
  readonly otherWay?: 'first' | 'second';
  /** Not thrown, since pg makes clients in its event handlers, where that would end the process. */
  readonly error?: unknown;
}

function planTry(url: string, isSecond: boolean): Try {
  try {
    const tls = readPostgresTls(url, process.env);
    const [first, second] = triesOf[tls.sslmode];
    return {
      config: {
        ssl: (isSecond ? (second ?? first) : first) && tlsOptionsOf(tls, process.env),
        sslnegotiation: tls.sslnegotiation === 'direct' ? 'direct' : 'postgres',
      },
      otherWay: second === undefined ? undefined : isSecond ? 'first' : 'second',
    };
  } catch (error) {
    return { config: { ssl: false, sslnegotiation: 'postgres' }, error };
  }
}
