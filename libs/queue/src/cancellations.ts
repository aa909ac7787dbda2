import { callChannel } from '#calls';
import type { Platform } from '#platform';

/** For protocols whose cancellation is a request of its own, which may reach another replica than the call did. */
export class Cancellations {
  private readonly waiting = new Map<string, () => void>();

  constructor(private readonly platform: Platform) {
    platform.notifications.on(callChannel, (notice) => {
      const [what, key = ''] = notice.split(' ');
      if (what === 'withdraw') this.hear(key);
    });
  }

  /** `label` is what the caller knows the call by. Returns what ends the wait. */
  expect(label: string, cancel: () => void): () => void {
    const key = this.keyOf(label);
    this.waiting.set(key, cancel);
    return () => {
      if (this.waiting.get(key) === cancel) this.waiting.delete(key);
    };
  }

  async announce(label: string): Promise<void> {
    const key = this.keyOf(label);
    if (!this.hear(key))
      await this.platform.prisma.$executeRaw`SELECT pg_notify(${callChannel}, ${`withdraw ${key}`})`;
  }

  private hear(key: string): boolean {
    this.waiting.get(key)?.();
    return this.waiting.has(key);
  }

  private keyOf(label: string): string {
    return this.platform.keyring.mac('digest', label).toString('hex');
  }
}
