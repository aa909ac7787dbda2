import { LRUCache } from 'lru-cache';
import type { Outcome } from '#contracts';
import { canonicalJson, limits, readStored, writeJson } from '#kernel';
import type { Platform, Redis } from '#platform';
import type { Admitted } from '../admission/admit.js';

export interface Kept {
  readonly at: number;
  readonly outcome: Outcome;
}

/** Good results, for the cache and for fallbacks: in memory, and encrypted in Redis for the other replicas. */
export class ResultCache {
  // As text, whose size is known. Two bytes a character is the most that V8 takes.
  private readonly local = new LRUCache<string, string>({
    maxSize: limits.cacheBytesMax,
    sizeCalculation: (text) => 2 * text.length + 256,
  });

  constructor(
    private readonly platform: Platform,
    private readonly redis?: Redis,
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
    const young = (text: string | undefined): Kept | undefined => {
      const kept = text === undefined ? undefined : readStored<Kept>(text);
      return kept && Date.now() - kept.at <= maxAgeSeconds * 1000 ? kept : undefined;
    };
    return young(this.local.get(key)) ?? young(await this.findShared(key));
  }

  async keep(key: string, outcome: Outcome, seconds: number): Promise<void> {
    const text = writeJson({ at: Date.now(), outcome } satisfies Kept);
    this.local.set(key, text, { ttl: seconds * 1000 });
    if (Buffer.byteLength(text) > limits.sharedCacheEntryBytesMax) return;
    await this.redis
      ?.set(this.slotOf(key), this.platform.keyring.seal(text, key), 'EX', seconds)
      .catch(() => undefined);
  }

  async forget(key: string): Promise<void> {
    this.local.delete(key);
    await this.redis?.del(this.slotOf(key)).catch(() => undefined);
  }

  private async findShared(key: string): Promise<string | undefined> {
    const sealed = await this.redis?.get(this.slotOf(key)).catch(() => undefined);
    // Another key's result in the same slot does not open.
    return sealed ? this.platform.keyring.open(sealed, key) : undefined;
  }

  private slotOf(key: string): string {
    return `toolgate:${this.platform.id}:result:${parseInt(key.slice(0, 8), 16) % limits.sharedCacheSlots}`;
  }
}
