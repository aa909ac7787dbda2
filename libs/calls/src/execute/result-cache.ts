import { LRUCache } from 'lru-cache';
import type { Outcome } from '#contracts';
import { canonicalJson, limits, readStored, writeJson } from '#kernel';
import type { Platform, RedisConnection } from '#platform';
import type { Admitted } from '../decide/admit.js';

export interface Kept {
  readonly ageMs: number;
  readonly outcome: Outcome;
}

interface Stored {
  readonly seconds: number;
  readonly outcome: Outcome;
}

/** Good results, for the cache and for fallbacks: in memory, and encrypted in Redis for the other replicas. */
export class ResultCache {
  // As text, whose size is known. Two bytes a character is the most that V8 takes.
  private readonly local = new LRUCache<string, { readonly text: string; readonly at: number }>({
    maxSize: limits.cacheBytesMax,
    sizeCalculation: ({ text }) => 2 * text.length + 256,
  });

  constructor(
    private readonly platform: Platform,
    private readonly redis: RedisConnection | null,
  ) {}

  keyOf({ tool, version, upstream, args, caller }: Admitted, endUser: string | undefined): string {
    // Whatever the version says, an upstream that can tell callers apart may answer each differently.
    const personal = upstream?.identity || upstream?.client.mayAnswerByCaller;
    const audience = version.definition.cache?.shared && !personal ? [] : [caller.name, endUser];
    return this.platform.keyring
      .mac('digest', canonicalJson([tool.name, version.version, upstream?.revision, args.value, audience]))
      .toString('hex');
  }

  async find(key: string, maxAgeSeconds: number): Promise<Kept | undefined> {
    const local = this.local.get(key);
    const ageMs = local ? performance.now() - local.at : Infinity;
    if (local && ageMs <= maxAgeSeconds * 1000)
      return { ageMs, outcome: readStored<Stored>(local.text).outcome };
    const shared = await this.findShared(key).catch(() => undefined);
    return shared && shared.ageMs <= maxAgeSeconds * 1000 ? shared : undefined;
  }

  async keep(key: string, outcome: Outcome, seconds: number): Promise<void> {
    const text = writeJson({ seconds, outcome } satisfies Stored);
    this.local.set(key, { text, at: performance.now() }, { ttl: seconds * 1000 });
    if (Buffer.byteLength(text) > limits.sharedCacheEntryBytesMax) return;
    await this.redis?.client
      ?.set(this.slotOf(key), this.platform.keyring.encrypt(text, key), 'EX', seconds)
      .catch(() => undefined);
  }

  async forget(key: string): Promise<void> {
    this.local.delete(key);
    await this.redis?.client?.del(this.slotOf(key)).catch(() => undefined);
  }

  /** Its age comes from the time that Redis still keeps it, so that replicas need not agree on the time. */
  private async findShared(key: string): Promise<Kept | undefined> {
    const replies = await this.redis?.client?.multi().get(this.slotOf(key)).pttl(this.slotOf(key)).exec();
    const [encrypted, leftMs] = replies?.map(([, reply]) => reply) ?? [];
    // Another key's result in the same slot does not open.
    const text = typeof encrypted === 'string' ? this.platform.keyring.decrypt(encrypted, key) : undefined;
    if (text === undefined) return undefined;
    const { seconds, outcome } = readStored<Stored>(text);
    return { ageMs: seconds * 1000 - Number(leftMs), outcome };
  }

  private slotOf(key: string): string {
    return `toolgate:${this.platform.id}:result:${parseInt(key.slice(0, 8), 16) % limits.sharedCacheSlots}`;
  }
}
