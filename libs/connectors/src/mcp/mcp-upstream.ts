import type { Dispatcher } from 'undici';
import { hideEchoes } from '#arguments';
import { stdioNameOf, type McpBinding } from '#contracts';
import {
  err,
  formatBytes,
  isObject,
  jsonBytes,
  limits,
  objectIn,
  ok,
  shorten,
  textIn,
  whenAborted,
  type Json,
  type JsonObject,
  type Result,
} from '#kernel';
import type { OnBehalf, Send } from '../exchange.js';
import { Credentials, type UpstreamAccess } from '../outbound/credentials.js';
import { Link } from './link.js';
import { encodeMirrored, mirroredValue, type Mirror } from './mirrored-headers.js';
import { readResult } from './read-result.js';
import type { StdioServers } from './stdio-servers.js';

/** A process's ways out. */
export interface Outbound {
  readonly dispatcher: Dispatcher;
  readonly stdio: StdioServers;
}

/** An MCP server, over HTTP or from the operator's file. */
export class McpUpstream {
  readonly #access: UpstreamAccess;
  #link?: Link;

  constructor(access: UpstreamAccess) {
    this.#access = access;
  }

  prepare(
    outbound: Outbound,
    { tool }: McpBinding,
    mirrors: readonly Mirror[],
    args: JsonObject,
    onBehalf: OnBehalf,
  ): Send {
    return async ({ invocationId, traceparent, signal, onProgress }) => {
      const headers: Record<string, string> = {
        'idempotency-key': invocationId,
        ...(traceparent && { traceparent }),
      };
      for (const mirror of mirrors) {
        const value = mirroredValue(mirror, args);
        if (value !== undefined) headers[mirror.header] = encodeMirrored(value);
      }
      const asked = { signal, headers, call: { onBehalf, invocationId } };
      const answered = await this.link(outbound).request(
        'tools/call',
        { name: tool, arguments: args },
        asked,
        onProgress,
      );
      return answered.ok ? readResult(answered.value) : answered.error;
    };
  }

  /** The tools as the server wrote them, unchecked. The failure is why there is no list. */
  async listTools(outbound: Outbound, stop: AbortSignal): Promise<Result<Json[], string>> {
    const control = new AbortController();
    const forget = whenAborted(stop, () => control.abort());
    const timer = setTimeout(() => control.abort(), limits.mcpListMsMax);
    const listed = await this.listPages(outbound, control.signal);
    clearTimeout(timer);
    forget();
    return !listed.ok && control.signal.aborted
      ? err(`it took more than ${limits.mcpListMsMax / 1000} s`)
      : listed;
  }

  private async listPages(outbound: Outbound, signal: AbortSignal): Promise<Result<Json[], string>> {
    const pages: Json[][] = [];
    const cursors = new Set<string>();
    let [bytes, tools, params] = [0, 0, {}];
    for (;;) {
      const answered = await this.link(outbound).request('tools/list', params, { signal });
      if (!answered.ok)
        return err(
          answered.error.kind === 'broken' ? answered.error.cause : `it answered ${answered.error.status}`,
        );
      const { result, error } = objectIn(hideEchoes(answered.value.answer, answered.value.secrets));
      if (!isObject(result) || !Array.isArray(result.tools))
        return err(shorten(textIn(objectIn(error).message), 300) || 'its answer is not a list of tools');
      pages.push(result.tools);
      if (
        (bytes += jsonBytes(result)) > limits.importBytesMax ||
        (tools += result.tools.length) > limits.importedToolsMax
      )
        return err(
          `its list is longer than ${formatBytes(limits.importBytesMax)} or ${limits.importedToolsMax} tools`,
        );
      // An empty string is a cursor like any other.
      const { nextCursor: cursor } = result;
      if (typeof cursor !== 'string') return ok(pages.flat());
      if (cursors.has(cursor) || cursors.add(cursor).size >= limits.mcpListPagesMax)
        return err('its list never ends');
      params = { cursor };
    }
  }

  private link({ dispatcher, stdio }: Outbound): Link {
    const name = stdioNameOf(this.#access.url);
    if (name) return stdio.linkTo(name);
    if (this.#link) return this.#link;
    const [url, credentials] = [new URL(this.#access.url), new Credentials(this.#access)];
    return (this.#link = new Link(async () => {
      // The SDK takes a while to load, and many installations never need it.
      const { Connection, HttpChannel } = await import('./connection.js');
      return Connection.open(() => new HttpChannel(url, credentials, dispatcher), limits.handshakeMsMax);
    }));
  }
}
