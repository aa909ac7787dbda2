import { limits } from '#kernel';
import type { Holding } from '#platform';
import type { Pending } from './channel.js';
import type { EventReader } from './event-reader.js';

/** A session's stream has no end. So each event is bounded, and counts against the bound on memory while it arrives. */
export class StreamBounds {
  private holding?: Holding;
  private bytes = 0;

  constructor(
    private readonly events: EventReader,
    private readonly onTooLarge: () => void,
    private readonly allRead: () => Promise<void>,
  ) {}

  /** Where it returns a promise, read on only after that. */
  afterChunk(oldest: Pending | undefined): Promise<unknown> | undefined {
    if (this.events.unfinishedBytes > (oldest ? limits.replyBytesMax : limits.mcpIdleEventBytesMax)) {
      this.events.skip();
      if (oldest) this.onTooLarge();
    }
    const [errand, bytes] = [oldest?.errand, this.events.unfinishedBytes];
    const hasEnded = bytes < this.bytes;
    // A large event is read before the next one comes in.
    const read = hasEnded && this.bytes > limits.mcpIdleEventBytesMax ? this.allRead() : undefined;
    if (hasEnded || errand?.holding !== this.holding) this.release();
    const room = errand?.holding?.addOrWait(bytes - this.bytes, errand.signal);
    [this.holding, this.bytes] = [errand?.holding, bytes];
    return room && read ? Promise.all([room, read]) : (room ?? read);
  }

  release(): void {
    this.holding?.add(-this.bytes);
    this.bytes = 0;
  }
}
