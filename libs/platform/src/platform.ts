import { newId, OperatorError, writeJson, type Part } from '#kernel';
import { prismaOn, type PrismaClient } from './database.js';
import { HeldBytes } from './held-bytes.js';
import { Keyring } from './keyring.js';
import type { Log } from './log.js';
import { migrate } from './migrate.js';
import { Notifications } from './notifications.js';
import { Pools } from './pools.js';
import { EventCounter } from './event-counter.js';
import { WriteHealth } from './write-health.js';

export class WrongKey extends OperatorError {
  constructor() {
    super(
      'TOOLGATE_SECRET_KEY is not the key that this database was set up with, or last rotated to. Nothing was changed.',
    );
  }
}

export interface Observer {
  /** `tool` is left out where it may be a name that the caller made up. */
  ended(call: { tool?: string; status: string; errorCode: string; durationMs?: number }): void;
  committed(ms: number): void;
}

/** What every part of a running Toolgate shares. */
export class Platform {
  readonly events: EventCounter;
  readonly notifications: Notifications;
  readonly writeHealth: WriteHealth;
  readonly heldBytes = new HeldBytes();
  /** Set where metrics are served. */
  observer?: Observer;
  /** Set by `--demo`, before the first snapshot is loaded. */
  servesDemo = false;
  /** Tells this installation from others that share its Redis. */
  readonly id: string;

  private constructor(
    databaseUrl: string,
    readonly parts: readonly Part[],
    readonly pools: Pools,
    /** For the control plane. The call path has connections of its own, so that it never waits for these. */
    readonly prisma: PrismaClient,
    readonly keyring: Keyring,
    readonly log: Log,
    private readonly hasWebhook: boolean,
  ) {
    this.events = new EventCounter(log);
    this.notifications = new Notifications(pools.get('notifications'));
    this.writeHealth = new WriteHealth(prisma);
    this.id = keyring
      .mac('digest', `database ${new URL(databaseUrl).pathname}`)
      .toString('hex')
      .slice(0, 12);
  }

  static async open(
    databaseUrl: string,
    secretKey: string,
    log: Log,
    hasWebhook: boolean,
    parts: readonly Part[],
  ): Promise<Platform> {
    await migrate(databaseUrl, () => log.warn('migration_waits_for_lock'));
    const keyring = new Keyring(secretKey);
    const pools = new Pools(databaseUrl, parts);
    const prisma = prismaOn(pools.get('main'));
    await prisma.installation.updateMany({ where: { keyCheck: null }, data: { keyCheck: keyring.check } });
    const { keyCheck, sealedDigestKey } = await prisma.installation.findFirstOrThrow();
    if (keyCheck !== keyring.check) {
      await pools.close();
      throw new WrongKey();
    }
    if (sealedDigestKey) keyring.adoptDigestKey(sealedDigestKey);
    return new Platform(databaseUrl, parts, pools, prisma, keyring, log, hasWebhook);
  }

  /** The statement that has the webhook told of an event. It belongs in the transaction that makes the event true. */
  announcement(type: string, data: object): { text: string; values: string[] } | undefined {
    if (!this.hasWebhook) return undefined;
    const values = [newId(), writeJson({ type, timestamp: new Date(), data })];
    return { text: 'INSERT INTO webhook_deliveries VALUES ($1::uuid, $2, 0, now())', values };
  }

  close(): Promise<void> {
    this.notifications.hangUp();
    return this.pools.close();
  }
}
