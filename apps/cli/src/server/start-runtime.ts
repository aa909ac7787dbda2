import { keepPartitions, Recorder, sweepOverdue } from '#audit';
import { addressPolicy, guardedAgent } from '#connectors';
import type { Runtime } from '#edge';
import { Pipeline } from '#invocation';
import type { Platform, Settings } from '#platform';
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
  const recorder = new Recorder(platform);
  lifetime.add(() => recorder.close());
  const dispatcher = guardedAgent(addressPolicy(settings.denyRanges));
  const pipeline = new Pipeline(platform, follower, recorder, dispatcher);
  // A call that outlasts the drain is cut here, and so still gets its outcome.
  lifetime.add(() => dispatcher.destroy().then(() => pipeline.drain()));
  lifetime.add(() => pipeline.drain(), { drains: true });
  return { platform, follower, pipeline };
}
