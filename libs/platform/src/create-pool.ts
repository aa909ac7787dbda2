import type { Socket } from 'node:net';
import pg from 'pg';
import { codeOf, limits, messageOf } from '#kernel';
import { isPooled, shareConnections, startSession } from './pooler.js';
import { guardLogin, readPostgresAuth, type PostgresAuth } from './postgres-auth.js';
import { readPostgresTls, tlsOptionsOf, triesOf } from './postgres-tls.js';
import { loginOf } from './postgres-url.js';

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

/** How far a new connection has come, and what to say if it gets no further. */
const delays = {
  unanswered: 'timeout exceeded when trying to connect',
  answered: 'it did not finish the login. A pooler does that when it is paused or cannot connect to Postgres',
  loggedIn:
    'it took the login and answered no query. A pooler does that when it is paused, or has no free connection to Postgres: raise its pool size',
};

/** Every connection to Postgres comes from here, so that all read the URL alike and all pass a pooler. */
export function createPool(url: string, { session = {}, ...options }: PoolOptions): pg.Pool {
  const config = {
    ...loginOf(url),
    connectionTimeoutMillis: limits.databaseConnectMsMax,
    idleTimeoutMillis: limits.databaseIdleMs,
    keepAlive: true,
    keepAliveInitialDelayMillis: limits.databaseKeepAliveMs,
    ...options,
  };
  // `prefer` and `allow` have two ways to connect, and a client of pg connects only once. So a client that is refused
  // switches the way for those after it, and the pool asks for one more.
  let secondWayUntil = 0;
  const worthAnotherTry = new WeakSet<Error>();
  const opening = new Set<Client>();

  class Client extends pg.Client {
    private readonly plan: Try;
    private readonly socket = this.connection.stream as Socket;
    private isLoggedIn = false;
    isOverdue = false;

    constructor() {
      const plan = planTry(url, performance.now() < secondWayUntil);
      super({ ...config, ...plan.config, connectionTimeoutMillis: 0 });
      this.plan = plan;
    }

    get progress(): keyof typeof delays {
      return this.isLoggedIn ? 'loggedIn' : this.socket.bytesRead ? 'answered' : 'unanswered';
    }

    // The pool hangs up on a slow `connect`, so the work is left to `open`. The first signature is only there for pg's type.
    override connect(): Promise<pg.Client>;
    override connect(done: () => void): void;
    override connect(done: () => void = ignore): Promise<pg.Client> | void {
      process.nextTick(done);
    }

    /**
     * PgBouncer keeps a waiting client that hung up, and counts it against `max_client_conn`. So where the server has
     * answered, a connection goes on waiting after its caller gave up, and keeps its place in this pool.
     */
    async open(): Promise<void> {
      // A lost connection also fails its next query, which reports it. Unheard, the event would end the process.
      this.on('error', ignore);
      opening.add(this);
      const overdue = setTimeout(() => {
        this.isOverdue = true;
        if (pool.ending || this.progress === 'unanswered') this.hangUp();
      }, config.connectionTimeoutMillis || limits.databaseQueryMsMax);
      const lost = setTimeout(() => this.hangUp(), limits.pooledWaitMsMax);
      try {
        const start = performance.now();
        await this.logIn();
        const loggedIn = performance.now();
        // Prisma names this schema in every statement, so our own statements must mean the same one.
        await startSession(this, { search_path: 'public', ...session });
        // A login takes more round trips than a query, so only the pooler's queue makes the query the slower one.
        const hasQueued = performance.now() - loggedIn > loggedIn - start + limits.pooledQueueMsMin;
        if (isPooled(this) && config.idleTimeoutMillis) shareConnections(pool, hasQueued);
      } finally {
        opening.delete(this);
        clearTimeout(overdue);
        clearTimeout(lost);
      }
    }

    hangUp(): void {
      this.connection.stream.destroy(new Error(delays[this.progress]));
    }

    private async logIn(): Promise<void> {
      if (this.plan.error) throw this.plan.error;
      guardLogin(this, this.plan.auth);
      await super.connect().catch((error: Error) => {
        if (this.plan.otherWay && dependsOnTls(error)) {
          secondWayUntil = this.plan.otherWay === 'second' ? performance.now() + limits.tlsFallbackMs : 0;
          worthAnotherTry.add(error);
        }
        // pg leaves it to the server to close a connection that failed.
        this.connection.stream.destroy();
        if (error.message.includes('password must be a string'))
          error.message =
            'it asks for a password, and neither the URL, PGPASSWORD nor the password file has one';
        throw error;
      });
      this.isLoggedIn = true;
    }
  }

  class Pool extends pg.Pool {
    override connect(): Promise<pg.PoolClient>;
    override connect(done: Connected): void;
    override connect(done?: Connected): Promise<pg.PoolClient> | void {
      const connected = this.connectInTime().catch((first: Error) => {
        if (!worthAnotherTry.has(first)) throw first;
        return this.connectInTime().catch((second: Error) => {
          if (hasNoTls(second)) throw first;
          if (!hasNoTls(first)) second.message = `${first.message}; then ${second.message}`;
          throw second;
        });
      });
      if (!done) return connected;
      connected.then((client) => done(undefined, client, (error) => client.release(error)), done);
    }

    override end(): Promise<void> {
      for (const client of opening) if (client.isOverdue) client.hangUp();
      return super.end();
    }

    /** A connection that comes too late is left for the next caller. */
    private connectInTime(): Promise<pg.PoolClient> {
      if (!config.connectionTimeoutMillis) return super.connect();
      return new Promise((resolve, reject) => {
        let isLate = false;
        const timer = setTimeout(() => {
          isLate = true;
          const [oldest] = opening;
          reject(new Error(delays[oldest?.progress ?? 'unanswered']));
        }, config.connectionTimeoutMillis).unref();
        void super
          .connect()
          .then((client) => (isLate ? client.release() : resolve(client)), reject)
          .finally(() => clearTimeout(timer));
      });
    }
  }

  // oxlint-disable-next-line no-misused-promises -- pg awaits the hook, though its type says otherwise
  const pool: pg.Pool = new Pool({ ...config, Client, onConnect: (client) => (client as Client).open() });
  return pool.on('error', ignore);
}

interface Try {
  readonly config: pg.ClientConfig;
  readonly auth: PostgresAuth;
  readonly otherWay?: 'first' | 'second';
  /** Not thrown, since pg makes clients in its event handlers, where that would end the process. */
  readonly error?: unknown;
}

function planTry(url: string, isSecond: boolean): Try {
  try {
    const tls = readPostgresTls(url, process.env);
    const [first, second] = triesOf[tls.sslmode];
    const ssl = (isSecond ? (second ?? first) : first) && tlsOptionsOf(tls, process.env);
    const auth = readPostgresAuth(url, process.env);
    return {
      config: {
        ssl,
        sslnegotiation: tls.sslnegotiation === 'direct' ? 'direct' : 'postgres',
        enableChannelBinding:
          auth.channelBinding === 'require' || (auth.channelBinding === 'prefer' && !!ssl),
      },
      auth,
      otherWay: second === undefined ? undefined : isSecond ? 'first' : 'second',
    };
  } catch (error) {
    return { config: { ssl: false, sslnegotiation: 'postgres' }, auth: {}, error };
  }
}
