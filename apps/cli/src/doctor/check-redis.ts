import { limits, messageOf } from '#kernel';
import { connectRedis } from '#platform';
import { fine, warning, type Verdict } from './finding.js';

export async function checkRedis(url: string): Promise<Verdict> {
  const { host } = new URL(url);
  let fail: (error: unknown) => void;
  const failed = new Promise<never>((_, reject) => (fail = reject));
  const timer = setTimeout(
    () => fail(new Error('it does not answer, or is a cluster that is down')),
    limits.checkMsMax,
  );
  const redis = await connectRedis(
    url,
    { note: (_event, details) => fail((details as { err: unknown }).err) },
    {},
  );
  try {
    const info = await Promise.race([redis.opened.then((client) => client.info()), failed]).catch(
      (error: unknown) => {
        throw new Error(
          `Cannot connect to ${host} (${messageOf(error)}). ${/NOPERM/.test(messageOf(error)) ? 'Its user needs +info' : 'Check REDIS_URL'}.`,
        );
      },
    );
    const isCluster = redis.client?.isCluster;
    if (!isCluster && /^role:(slave|replica)/m.test(info))
      throw new Error(`${host} is a replica, which takes no jobs. Point REDIS_URL at the primary.`);
    await redis.client?.set('toolgate:doctor', '', 'PX', 1).catch((error: unknown) => {
      throw new Error(`${host} does not take Toolgate's keys (${messageOf(error)}).`);
    });
    const policy = /maxmemory_policy:(\S+)/.exec(info)?.[1] ?? 'noeviction';
    return policy === 'noeviction'
      ? fine(`${host} answers${isCluster ? ', and is a cluster' : ''}.`)
      : warning(`${host} may evict jobs, which delays their calls. Set maxmemory-policy to noeviction.`);
  } finally {
    clearTimeout(timer);
    redis.disconnect();
  }
}
