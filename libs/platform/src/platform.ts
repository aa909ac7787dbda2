import { newId, OperatorError, writeJson } from '#kernel';
import { createPrisma, type PrismaClient } from './database.js';
import { Keyring } from './keyring.js';
import type { Log } from './log.js';
import { migrate } from './migrate.js';
import { Tally } from './tally.js';

/** What every part of a running Toolgate shares. */
export class Platform {
  readonly tally: Tally;
  /** Tells this installation from others that share its Redis. */
  readonly id: string;
  /** For the control plane. The call path has connections of its own, so that it never waits for these. */
  readonly prisma: PrismaClient;

  private constructor(
    readonly databaseUrl: string,
    readonly keyring: Keyring,
    readonly log: Log,
    private readonly hasWebhook: boolean,
  ) {
    this.tally = new Tally(log);
    this.id = keyring.mac('check', new URL(databaseUrl).pathname).toString('hex').slice(0, 12);
    this.prisma = createPrisma(databaseUrl, 8);
  }

  static async open(
    databaseUrl: string,
    secretKey: string,
    log: Log,
    hasWebhook: boolean,
  ): Promise<Platform> {
    await migrate(databaseUrl);
    const platform = new Platform(databaseUrl, new Keyring(secretKey), log, hasWebhook);
    if (await platform.holdsDatabaseKey()) return platform;
    await platform.close();
    throw new OperatorError('TOOLGATE_SECRET_KEY is not the key that this database was set up with.');
  }

  /** The statement that has the webhook told of an event. It belongs in the transaction that makes the event true. */
  announcement(type: string, data: object): { text: string; values: string[] } | undefined {
    if (!this.hasWebhook) return undefined;
    const values = [newId(), writeJson({ type, timestamp: new Date(), data })];
    return { text: 'INSERT INTO webhook_deliveries VALUES ($1::uuid, $2, 0, now())', values };
  }

  close(): Promise<void> {
    return this.prisma.$disconnect();
  }

  private async holdsDatabaseKey(): Promise<boolean> {
    const keyCheck = this.keyring.mac('check', 'installation').toString('hex');
    await this.prisma.installation.updateMany({ where: { keyCheck: null }, data: { keyCheck } });
    return (await this.prisma.installation.count({ where: { keyCheck } })) === 1;
  }
}
