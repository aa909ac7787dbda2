import { err, limits, ok, type Result } from '#kernel';

/** What a call showed of its upstream. A 4xx shows it healthy, and a cancelled call shows nothing. */
export type Health = 'healthy' | 'failing' | 'unseen';

/** Stops the calls of a tool version that keeps failing, and after a pause lets one through to see. */
export class Breaker {
  private failures = 0;
  private openUntil = 0;
  private probing = false;

  get isOpen(): boolean {
    return this.failures >= limits.breakerFailuresMax;
  }

  /** Gives a function to report the call's end with, or the milliseconds until it is worth trying. */
  enter(now: number): Result<(health: Health, endedAt: number) => void, number> {
    const open = this.isOpen;
    if (open && (this.probing || now < this.openUntil)) return err(Math.max(this.openUntil - now, 1));
    this.probing ||= open;
    return ok((health, endedAt) => {
      if (open) this.probing = false;
      if (health === 'healthy') this.failures = 0;
      if (health === 'failing' && ++this.failures >= limits.breakerFailuresMax)
        this.openUntil = endedAt + limits.breakerOpenMs;
    });
  }
}
