import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { LRUCache } from 'lru-cache';
import { codeOf, decodeText, limits } from '#kernel';
import { say } from '../sentences.js';
import { OutboundError } from './breakage.js';

/** TOOLGATE_SECRETS_DIR, whose files Kubernetes or a Vault agent may replace at any time. */
export class SecretFiles {
  readonly #read = new LRUCache<string, { stamp: string; text: string }>({ max: 1000 });

  constructor(private readonly root?: string) {}

  /** A file of the folder that `hosts` name, without its final line break. Undefined if there is none. */
  find(hosts: readonly string[], name: string): string | undefined {
    // A URL's host can be "..".
    if (!this.root || hosts.some((host) => host.startsWith('.'))) return undefined;
    const path = join(this.root, ...hosts, name);
    try {
      // Asked at each request, so that a new secret counts at once. That takes a few microseconds.
      const stats = statSync(path, { throwIfNoEntry: false });
      if (!stats?.isFile()) return undefined;
      if (stats.size > limits.pemCharsMax) throw Object.assign(new Error(), { code: 'EFBIG' });
      const stamp = `${stats.ino} ${stats.ctimeMs} ${stats.size}`;
      const known = this.#read.get(path);
      if (known?.stamp === stamp) return known.text;
      const decoded = decodeText(readFileSync(path), name);
      if (!decoded.ok) throw new OutboundError(say('secret_file_not_utf8', { name }));
      const text = decoded.value.replace(/\r?\n$/, '');
      this.#read.set(path, { stamp, text });
      return text;
    } catch (error) {
      if (error instanceof OutboundError) throw error;
      throw new OutboundError(say('secret_file_unreadable', { name, code: codeOf(error) ?? '' }));
    }
  }

  read(hosts: readonly string[], name: string): string {
    const text = this.find(hosts, name);
    if (text?.trim()) return text;
    // It may be in the middle of being written.
    if (text !== undefined) throw new OutboundError(say('secret_file_empty', { name }), false);
    if (!this.root) throw new OutboundError(say('no_secrets_dir', { name }));
    throw new OutboundError(
      say(hosts.length > 1 ? 'token_secret_file_missing' : 'secret_file_missing', { name }),
    );
  }
}
