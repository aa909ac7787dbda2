import { setTimeout as sleep } from 'node:timers/promises';
import { hideEchoes } from '#arguments';
import { err, limits } from '#kernel';
import type { Log } from '#platform';
import { Link, type Opened } from './link.js';
import type { StdioChannel, StdioServer } from './stdio-channel.js';

interface Child {
  channel?: StdioChannel;
  startedAt: number;
  /** Starts in a row that did not last. */
  starts: number;
}

const unavailable = (cause: string): Opened => err({ kind: 'broken', sent: false, lasting: true, cause });

/** The servers in the operator's file. Each has at most one process, started when it is first needed. */
export class StdioServers {
  private readonly links = new Map<string, Link>();
  private readonly children: Child[] = [];
  private closed = false;

  constructor(
    servers: Readonly<Record<string, StdioServer>>,
    private readonly log: Log,
  ) {
    for (const [name, server] of Object.entries(servers)) {
      const child = { startedAt: -Infinity, starts: 0 };
      this.children.push(child);
      this.links.set(name, new Link(() => this.start(name, server, child)));
    }
  }

  linkTo(name: string): Link {
    return (
      this.links.get(name) ??
      new Link(() => Promise.resolve(unavailable(`${name} is not in this process's TOOLGATE_STDIO_FILE`)))
    );
  }

  async close(): Promise<void> {
    this.closed = true;
    await Promise.all(this.children.map(({ channel }) => channel?.close() ?? Promise.resolve()));
  }

  private async start(name: string, server: StdioServer, child: Child): Promise<Opened> {
    const since = performance.now() - child.startedAt;
    if (since > 2 * limits.stdioBackoffMsMax) child.starts = 0;
    const pauseMs = Math.min(limits.backoffMsFirst * 2 ** child.starts, limits.stdioBackoffMsMax) - since;
    if (pauseMs > 1000)
      return unavailable(`its process keeps ending, and is started again in ${Math.ceil(pauseMs / 1000)} s`);
    await Promise.all([sleep(Math.max(0, pauseMs)), child.channel?.close()]);
    const { Connection, StdioChannel } = await import('./connection.js');
    if (this.closed) return unavailable('the gateway is stopping');

    Object.assign(child, { startedAt: performance.now(), starts: child.starts + 1 });
    const opened = await Connection.open(
      () => (child.channel = new StdioChannel(server)),
      limits.stdioStartMsMax,
    );
    // Before any call, so its words cannot hold a payload.
    const stderr = hideEchoes(child.channel?.lastWords ?? '', child.channel?.secrets ?? []);
    if (opened.ok) this.log.info({ server: name }, 'stdio_started');
    else this.log.warn({ server: name, cause: opened.error.cause, stderr }, 'stdio_start_failed');
    return opened;
  }
}
