import { randomInt } from 'node:crypto';
import { Client } from '@modelcontextprotocol/client';
import { err, limits, messageOf, ok, type Result } from '#kernel';
import { packageVersion } from '#platform';
import type { Exchange } from '../exchange.js';
import { say } from '../sentences.js';
import type { Channel } from './channel.js';
import { Connection } from './connection.js';
import { causeOfRefusal, isRedirect, quote, wordsOfError } from './server-words.js';
import { SseChannel } from './sse-channel.js';

export { SseChannel };
export { StdioChannel } from './stdio-channel.js';
export { StreamableChannel } from './streamable-channel.js';

/**
 * `discover` asks for the newest revision, and goes on to `initialize` if the server declines. Some old servers crash,
 * exit or hang instead, so that is tried again by itself. `patient` is for a new server that was only slow.
 */
const ways = ['discover', 'initialize', 'sse', 'patient'] as const;
type Way = (typeof ways)[number];

/** What worked with a server last. It is tried first, so that only one handshake pays for finding it. */
export interface Known {
  way?: Way;
}

interface Server {
  readonly newChannel: () => Channel;
  /** Set for a server that may speak HTTP+SSE. */
  readonly newSseChannel?: () => Channel;
  readonly known: Known;
  readonly timeout: number;
}

type Broken = Exchange & { kind: 'broken' };

interface Failed {
  readonly failure: Broken;
  readonly ms?: number;
  readonly isRefused?: boolean;
  /** The HTTP status with which it was refused. */
  readonly status?: number;
  /** `unreachable`: no other way can work. `transport`: another transport would not help. */
  readonly shows?: 'unreachable' | 'transport';
}

/** Finds the transport and the revision that a server speaks. Nothing of a call has been sent when it fails. */
export async function connect({
  newChannel,
  newSseChannel,
  known,
  timeout,
}: Server): Promise<Result<Connection, Broken>> {
  const failed: Partial<Record<Way, Failed>> = {};
  for (const way of new Set([known.way ?? 'discover', ...ways])) {
    if (way !== known.way && !isWorthTrying(way, failed)) continue;
    const channel = way === 'sse' ? newSseChannel?.() : newChannel();
    if (!channel) continue;
    const [client, start] = [newClient(way), performance.now()];
    const thrown = await client.connect(channel, { timeout }).then(() => undefined, messageOf);
    if (thrown === undefined) {
      known.way = way !== 'sse' && client.getProtocolEra() === 'legacy' ? 'initialize' : way;
      await channel.afterHandshake();
      if (!channel.closed) channel.failure = undefined;
      return ok(new Connection(client, channel));
    }
    const { failure, shows } = (failed[way] = { ...explain(channel, thrown), ms: performance.now() - start });
    await channel.close();
    if (shows === 'unreachable') return err(failure);
  }
  return err(mostTelling(failed).failure);
}

function isWorthTrying(way: Way, { discover, initialize }: Partial<Record<Way, Failed>>): boolean {
  if (way === 'sse') return !initialize?.shows;
  if (way !== 'patient') return true;
  // The timer of the probe can fire a moment early.
  return (discover?.ms ?? 0) > 0.9 * limits.mcpProbeMsMax && initialize?.isRefused === true;
}

function newClient(way: Way): Client {
  const mode = way === 'discover' || way === 'patient' ? 'auto' : 'legacy';
  const timeoutMs = way === 'patient' ? limits.handshakeMsMax : limits.mcpProbeMsMax;
  const versionNegotiation = { mode, probe: { timeoutMs } } as const;
  const client = new Client({ name: 'toolgate', version: packageVersion }, { versionNegotiation });
  // Some bridges send every answer to every session. If all counted from 0, one caller would get another's result.
  // The client has no option for this. Ids stay within 32 bits, which some servers need.
  return Object.assign(client, { _requestMessageId: randomInt(2 ** 30) });
}

function explain(channel: Channel, thrown: string): Failed {
  const { failure, refusal, secrets } = channel;
  const because = (cause: string, lasting?: boolean): Broken => ({
    kind: 'broken',
    sent: false,
    cause,
    lasting,
  });
  const isSse = channel instanceof SseChannel;
  const shows = isSse && channel.isRecognized ? 'transport' : undefined;
  if (refusal !== undefined) {
    const words = quote(wordsOfError(refusal), secrets);
    const cause = words ? say('handshake_error', { words }) : say('handshake_incomplete');
    return { failure: because(cause.message), isRefused: true, shows: 'transport' };
  }
  if (failure?.kind === 'reply') {
    const { status = 200, staleToken } = failure;
    const lasting = isRedirect(failure) || (status === 401 && !staleToken) || status === 403;
    const cause = causeOfRefusal(failure, 'handshake_refused');
    return {
      failure: because(cause, lasting),
      isRefused: true,
      status,
      shows: status === 429 ? 'transport' : shows,
    };
  }
  if (failure && failure.cause !== say('request_stopped').message) {
    const isUnreachable = !failure.sent && !failure.cause.includes('process ended');
    return { failure: { ...failure, sent: false }, shows: isUnreachable ? 'unreachable' : shows };
  }
  const cause = channel.handshakeAnswered
    ? say('handshake_unusable', { why: quote(thrown, secrets) })
    : say('handshake_incomplete');
  return { failure: because(cause.message), shows: isSse ? shows : 'transport' };
}

/** A server turns away the methods of the transport that it does not speak, which says nothing of the real fault. */
function mostTelling({ initialize, sse, patient }: Partial<Record<Way, Failed>>): Failed {
  const isWrongMethod = ({ status = 200 }: Failed): boolean => [400, 404, 405, 406].includes(status);
  const refusedGet = sse && (sse.status ?? 0) >= 300 && !isWrongMethod(sse);
  const telling =
    sse?.shows || (refusedGet && initialize && isWrongMethod(initialize)) ? sse : (patient ?? initialize);
  return telling ?? { failure: { kind: 'broken', sent: false, cause: say('handshake_incomplete').message } };
}
