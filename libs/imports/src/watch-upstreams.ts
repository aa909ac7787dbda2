import { setMaxListeners } from 'node:events';
import { systemActor } from '#configuration';
import { limits } from '#kernel';
import { every, type Stop } from '#platform';
import { importTools, type Importer } from './import-tools.js';

/** Checks MCP upstreams on their schedules. Of all replicas, the one that claims a check makes it. */
export function watchUpstreams(parts: Omit<Importer, 'actor' | 'signal'>): Stop {
  const { platform, follower } = parts;
  const stopping = new AbortController();
  setMaxListeners(0, stopping.signal);
  const running = new Map<string, Promise<unknown>>();
  const report = (error: unknown): void => platform.tally.note('upstream_check_failed', { err: error });

  async function check(name: string): Promise<void> {
    const checked = await importTools(
      { ...parts, actor: systemActor('drift'), signal: stopping.signal },
      name,
    );
    if (!checked.ok)
      platform.tally.note('upstream_check_failed', { upstream: name, code: checked.error.code });
  }

  async function claimDue(): Promise<void> {
    const watched = [...follower.current.upstreams.values()].filter(
      ({ name, checkSeconds }) => checkSeconds && !running.has(name),
    );
    if (watched.length === 0) return;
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
        check(upstream)
          .catch(report)
          .finally(() => running.delete(upstream)),
      );
  }

  const stop = every(limits.driftPollMs, claimDue, report);
  return async () => {
    stopping.abort();
    await stop();
    await Promise.all(running.values());
  };
}
