import { Provider, Tokens } from '#access';
import { Agents } from '#agent';
import { Keeper, keepPartitions, Search, sweepOverdue } from '#audit';
import { McpSessions, StdioServers } from '#connectors';
import { Readiness, type Runtime } from '#edge';
import { startEngine } from '#invocation';
import { limits } from '#kernel';
import { every, type Platform, type Settings } from '#platform';
import { judgeRollouts } from '#releases';
import { Router } from '#routing';
import { Follower } from '#snapshot';
import { guardedPaths } from './guarded-paths.js';
import type { Lifetime } from './lifetime.js';
import { readStdioFile } from './stdio-file.js';

export async function startRuntime(
  platform: Platform,
  settings: Settings,
  lifetime: Lifetime,
): Promise<Runtime> {
  lifetime.add(await keepPartitions(platform));
  const keeper = new Keeper(platform, settings.retentionDays);
  lifetime.add(() => keeper.close());
  lifetime.add(sweepOverdue(platform));
  const follower = await Follower.start(platform);
  lifetime.add(() => follower.close());
  lifetime.add(judgeRollouts(platform, () => follower.current.hasRollouts));
  const servers = await readStdioFile(settings.stdioFile);
  const stdio = new StdioServers(servers, guardedPaths(settings), platform.log);
  lifetime.add(() => stdio.close());
  const sessions = new McpSessions(
    ({ name, revision }) => follower.current.upstreams.get(name)?.revision === revision,
  );
  const engine = await startEngine(platform, follower, settings, { stdio, sessions });
  lifetime.add(engine.close);
  // Before the engine closes the connections on which servers are told.
  lifetime.add(() => sessions.close());
  lifetime.add(
    every(
      limits.mcpSessionSweepEveryMs,
      () => Promise.resolve(sessions.sweep()),
      (error) => platform.tally.note('sweep_failed', { err: error }),
    ),
  );
  lifetime.add(engine.cut);
  const router = new Router(follower);
  const agents = new Agents({ platform, follower, engine, router });
  lifetime.add(() => Promise.resolve(agents.cut()));
  const search = new Search(platform, keeper, engine.recorder);
  lifetime.add(() => search.close());
  const provider =
    settings.oidc && new Provider(settings.oidc, engine.pipeline.outbound.dispatcher, platform.tally);
  const tokens = provider && new Tokens(provider);
  lifetime.add(
    every(
      limits.writeProbeEveryMs,
      () => platform.writeHealth.probe(),
      (error) => platform.tally.note('write_probe_failed', { err: error }),
    ),
  );
  const readiness = new Readiness(follower, platform.writeHealth);
  return {
    settings,
    platform,
    follower,
    engine,
    router,
    agents,
    keeper,
    search,
    readiness,
    provider,
    tokens,
  };
}
