import { createHmac } from 'node:crypto';
import { request } from 'undici';
import { limits } from '#kernel';
import type { Platform } from '#platform';
import { describeBreakage } from './outbound/breakage.js';
import type { Network } from './outbound/network.js';

/** Delivers what `Platform.announcement` stored, at least once, signed as the Standard Webhooks specification says. */
export class Webhook {
  readonly #url: string;
  readonly #key: Buffer;

  constructor(
    private readonly platform: Platform,
    private readonly network: Network,
    { url, secret }: { url: string; secret: string },
  ) {
    this.#url = url;
    this.#key = Buffer.from(secret.replace(/^whsec_/, ''), 'base64');
  }

  async deliverDue(): Promise<void> {
    const { prisma, events } = this.platform;
    // Putting a delivery off first keeps other replicas from sending it too.
    const due = await prisma.$queryRaw<{ id: string; body: string; attempts: number }[]>`
      UPDATE webhook_deliveries
      SET attempts = attempts + 1, due_at = now() + make_interval(secs => ${limits.webhookMsMax / 1000} + 2 ^ attempts)
      WHERE id IN (SELECT id FROM webhook_deliveries WHERE due_at <= now() ORDER BY id LIMIT 50 FOR UPDATE SKIP LOCKED)
      RETURNING id, body, attempts`;
    await Promise.all(
      due.map(async ({ id, body, attempts }) => {
        const fault = await this.send(id, body);
        if (fault) events.note('webhook_failed', { id, fault, attempts });
        if (!fault || attempts >= limits.webhookAttemptsMax)
          await prisma.webhookDelivery.deleteMany({ where: { id } });
      }),
    );
  }

  /** Returns what went wrong, without the URL, which often holds a token. */
  private async send(id: string, body: string): Promise<string | undefined> {
    const timestamp = String(Math.floor(Date.now() / 1000));
    const signature = createHmac('sha256', this.#key).update(`${id}.${timestamp}.${body}`).digest('base64');
    const headers = {
      'content-type': 'application/json',
      'webhook-id': id,
      'webhook-timestamp': timestamp,
      'webhook-signature': `v1,${signature}`,
    };
    try {
      const signal = AbortSignal.timeout(limits.webhookMsMax);
      const reply = await request(this.#url, {
        method: 'POST',
        headers,
        body,
        signal,
        dispatcher: this.network.dispatcherFor(this.network.routeToService(this.#url)),
      });
      await reply.body.dump();
      return reply.statusCode < 300 ? undefined : `status ${reply.statusCode}`;
    } catch (error) {
      return describeBreakage(error).cause;
    }
  }
}
