import { stdioNameOf } from '#contracts';
import { err, limits, ok, whenAborted, type Json, type Result } from '#kernel';
import type { CheckedCall, Outbound, UpstreamClient } from '../connector.js';
import type { Exchange, Send } from '../exchange.js';
import { Credentials, type UpstreamAccess } from '../outbound/credentials.js';
import type { Network } from '../outbound/network.js';
import { say } from '../sentences.js';
import type { Connection } from './connection.js';
import { Endpoint } from './endpoint.js';
import type { Known } from './handshake.js';
import { Link, type Opened } from './link.js';
import { listPages } from './list-pages.js';
import { encodeMirrored, mirroredValue } from './mirrored-headers.js';
import { readResult } from './read-result.js';
import type { HeldSession, SessionCaller, SessionOwner } from './sessions.js';

const noRoom = (retryAfterSeconds: number): Exchange => ({
  kind: 'broken',
  sent: false,
  lasting: true,
  limit: 'children',
  cause: `it runs a process for each caller, and all ${limits.stdioChildrenMax} are taken`,
  retryAfterSeconds,
});

/** An MCP server, over HTTP or from the operator's file. */
export class McpUpstream implements UpstreamClient {
  readonly #access: UpstreamAccess;
  readonly #credentials: Credentials;
  readonly #owner: SessionOwner;
  readonly #known: Known = {};
  /** Set where the server gave no session. All callers use it, so that none needs a handshake. */
  #sessionless?: Connection;

  constructor(access: UpstreamAccess, owner: Omit<SessionOwner, 'stdioName'>) {
    this.#access = access;
    this.#credentials = new Credentials(access);
    this.#owner = { ...owner, stdioName: stdioNameOf(access.url) };
  }

  /** True unless it is known that no caller has a session of its own. */
  get mayAnswerByCaller(): boolean {
    return !this.#owner.shared && !this.#sessionless?.channel.isUsable();
  }

  prepare(outbound: Outbound, { version, args, onBehalf }: CheckedCall): Result<Send, never> | undefined {
    const tool = version.definition.mcp?.tool;
    if (tool === undefined) return undefined;
    const send: Send = async ({ invocationId, traceparent, signal, holding, onProgress }) => {
      const session = this.hold(outbound, onBehalf);
      if (!session) return noRoom(outbound.sessions.secondsUntilRoom(this.#owner, onBehalf));
      const headers: Record<string, string> = {
        'idempotency-key': invocationId,
        ...(traceparent && { traceparent }),
      };
      for (const mirror of version.mirrors) {
        const value = mirroredValue(mirror, args);
        if (value !== undefined) headers[mirror.header] = encodeMirrored(value);
      }
      let sessionLost = false;
      const onSent = (connection: Connection): void => {
        sessionLost = outbound.sessions.noteUse(this.#owner, onBehalf, connection);
      };
      const asked = { signal, holding, headers, call: { onBehalf, invocationId }, onProgress, onSent };
      const answered = await session.link
        .request('tools/call', { name: tool, arguments: args }, asked)
        .finally(session.release);
      const exchange = answered.ok ? await readResult(answered.value) : answered.error;
      return sessionLost ? { ...exchange, sessionLost } : exchange;
    };
    send.reserve = () => this.hold(outbound, onBehalf)?.release;
    return ok(send);
  }

  handshake(outbound: Outbound, stop: AbortSignal): Promise<Result<unknown, string>> {
    return this.listTools(outbound, stop);
  }

  /** The tools as the server wrote them, unchecked. The failure is why there is no list. */
  async listTools(outbound: Outbound, stop: AbortSignal): Promise<Result<Json[], string>> {
    const control = new AbortController();
    const forget = whenAborted(stop, () => control.abort());
    const timer = setTimeout(() => control.abort(), limits.mcpListMsMax);
    // Otherwise it has a session of its own: callers can neither change what it lists, nor leave it no room.
    const shared = this.#owner.shared ? this.hold(outbound, { principal: '' }) : undefined;
    const link = shared?.link ?? this.newLink(outbound);
    const listed = await listPages(link, control.signal);
    clearTimeout(timer);
    forget();
    await (shared ? shared.release() : link.close());
    return !listed.ok && control.signal.aborted
      ? err(say('listing_too_slow', { seconds: limits.mcpListMsMax / 1000 }).message)
      : listed;
  }

  private hold(outbound: Outbound, caller: SessionCaller): HeldSession | undefined {
    return outbound.sessions.hold(this.#owner, caller, () => this.newLink(outbound));
  }

  private newLink({ network, stdio }: Outbound): Link {
    const { stdioName } = this.#owner;
    return stdioName ? stdio.newLink(stdioName) : new Link(() => this.connect(network));
  }

  private async connect(network: Network): Promise<Opened> {
    if (this.#sessionless?.channel.isUsable()) return ok(this.#sessionless);
    // The SDK takes a while to load, and many installations never need it.
    const { connect, SseChannel, StreamableChannel } = await import('./handshake.js');
    const endpoint = new Endpoint(new URL(this.#access.url), this.#credentials, network);
    const opened = await connect({
      newChannel: () => new StreamableChannel(endpoint),
      newSseChannel: () => new SseChannel(endpoint),
      known: this.#known,
      timeout: limits.handshakeMsMax,
    });
    if (opened.ok && !opened.value.channel.keepsState) this.#sessionless = opened.value;
    return opened;
  }
}
