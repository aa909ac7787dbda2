import { Agents } from '#agent';
import { keepPartitions, sweepOverdue } from '#audit';
import type { Runtime } from '#edge';
import { startEngine } from '#invocation';
import type { Platform, Settings } from '#platform';
import { judgeRollouts } from '#releases';
import { Router } from '#routing';
import { Follower } from '#snapshot';
import type { Lifetime } from './lifetime.js';

export async function startRuntime(
  platform: Platform,
  settings: Settings,
  lifetime: Lifetime,
): Promise<Runtime> {
  lifetime.add(await keepPartitions(platform));
  lifetime.add(sweepOverdue(platform));
  const follower = await Follower.start(platform);
  lifetime.add(() => follower.close());
  lifetime.add(judgeRollouts(platform, () => follower.current.hasRollouts));
  const engine = await startEngine(platform, follower, settings);
  lifetime.add(engine.close);
  lifetime.add(engine.cut);
  const router = new Router(follower);
  const agents = new Agents({ platform, follower, engine, router });
  lifetime.add(() => Promise.resolve(agents.cut()));
  return { platform, follower, engine, router, agents };
}
