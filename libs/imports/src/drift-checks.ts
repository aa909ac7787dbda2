import { setMaxListeners } from 'node:events';
import { systemActor } from '#configuration';
import type { Outbound } from '#connectors';
import type { Platform } from '#platform';
import type { SnapshotSync } from '#snapshot';
import { importTools } from './import-tools.js';

/** Checks MCP upstreams on their schedules. Of all replicas, the one that claims a check makes it. */
export class DriftChecks {
  private readonly stopping = new AbortController();
  private readonly running = new Map<string, Promise<unknown>>();

  constructor(
    private readonly platform: Platform,
    private readonly snapshots: SnapshotSync,
    private readonly outbound: Outbound,
  ) {
    setMaxListeners(0, this.stopping.signal);
  }

  async startDue(): Promise<void> {
    const { platform, running } = this;
    const watched = [...this.snapshots.current.upstreams.values()].filter(
      ({ name, checkSeconds }) => checkSeconds && !running.has(name),
    );
    if (watched.length === 0 || this.stopping.signal.aborted) return;
    // An upstream that is new gets a row, and its first check a period later.
    const due = await platform.prisma.$queryRaw<{ upstream: string }[]>`
      WITH w AS (SELECT * FROM unnest(${watched.map(({ name }) => name)}::text[], ${watched.map(({ checkSeconds }) => checkSeconds)}::int[]) AS w (name, seconds)),
      added AS (INSERT INTO imports (upstream, vanished, checked_at) SELECT name, '{}', now() FROM w ON CONFLICT DO NOTHING)
      UPDATE imports SET checked_at = now() FROM w
      WHERE upstream = w.name AND checked_at <= now() - make_interval(secs => w.seconds) RETURNING upstream`;
    // Side by side, so that a dead upstream delays no other.
    for (const { upstream } of due)
      running.set(
        upstream,
        this.check(upstream)
          .catch((error: unknown) => platform.events.note('upstream_check_failed', { err: error }))
          .finally(() => running.delete(upstream)),
      );
  }

  async close(): Promise<void> {
    this.stopping.abort();
    await Promise.all(this.running.values());
  }

  private async check(upstream: string): Promise<void> {
    const { platform, snapshots, outbound, stopping } = this;
    const importer = { platform, snapshots, outbound, actor: systemActor('drift'), signal: stopping.signal };
    const checked = await importTools(importer, upstream);
    if (!checked.ok) platform.events.note('upstream_check_failed', { upstream, code: checked.error.code });
  }
}
