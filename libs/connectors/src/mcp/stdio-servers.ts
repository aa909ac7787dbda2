import { setTimeout as sleep } from 'node:timers/promises';
import { hideEchoes, Masker } from '#arguments';
import { err, limits, messageOf } from '#kernel';
import type { Log } from '#platform';
import { say } from '../sentences.js';
import type { Known } from './handshake.js';
import { Link, type Opened } from './link.js';
import { confine } from './sandbox/confine.js';
import type { Guarded, Launcher, StdioServer } from './sandbox/launch.js';
import type { StdioChannel } from './stdio-channel.js';

interface Child {
  channel?: StdioChannel;
  startedAt: number;
  /** Starts in a row that did not last. */
  starts: number;
}

const unavailable = (cause: string, limit?: 'restarts'): Opened =>
  err({ kind: 'broken', sent: false, lasting: true, cause, limit });

/** Starts the servers in the operator's file. */
export class StdioServers {
  private readonly running = new Set<StdioChannel>();
  /** By server. Its packages are installed once, and again after a start has failed. */
  private readonly installs = new Map<string, Promise<void>>();
  private readonly known = new Map<string, Known>();
  private closed = false;

  constructor(
    private readonly servers: ReadonlyMap<string, StdioServer>,
    private readonly guarded: Guarded,
    private readonly log: Log,
  ) {}

  /** It has at most one process, of its own, started when it is first needed. */
  newLink(name: string): Link {
    const child = { startedAt: -Infinity, starts: 0 };
    return new Link(() => this.start(name, child));
  }

  async close(): Promise<void> {
    this.closed = true;
    await Promise.all([...this.running].map((channel) => channel.close()));
  }

  private async start(name: string, child: Child): Promise<Opened> {
    const server = this.servers.get(name);
    if (!server) return unavailable(say('stdio_server_unknown', { name }).message);
    const since = performance.now() - child.startedAt;
    if (since > 2 * limits.stdioBackoffMsMax) child.starts = 0;
    const pauseMs = Math.min(limits.backoffMsFirst * 2 ** child.starts, limits.stdioBackoffMsMax) - since;
    if (pauseMs > 1000)
      return unavailable(
        say('process_keeps_ending', { seconds: Math.ceil(pauseMs / 1000) }).message,
        'restarts',
      );
    await Promise.all([sleep(Math.max(0, pauseMs)), child.channel?.close()]);
    const launcher = await confine(name, server, this.guarded).catch((error: unknown) =>
      err(say('cannot_be_confined', { cause: messageOf(error) }).message),
    );
    if (!launcher.ok) {
      this.log.warn({ server: name, cause: launcher.error }, 'stdio_start_failed');
      return unavailable(launcher.error);
    }
    const { installer, how } = launcher.value;
    if (installer && !this.installs.has(name)) this.installs.set(name, this.install(name, server, installer));
    await this.installs.get(name);

    Object.assign(child, { startedAt: performance.now(), starts: child.starts + 1 });
    const opened = await this.open(name, server, launcher.value, child);
    if (opened.ok) this.log.info({ server: name, runs: how }, 'stdio_started');
    else this.installs.delete(name);
    return opened;
  }

  /** A failure here refuses nobody: the packages may be there all the same. */
  private async install(name: string, server: StdioServer, installer: Launcher): Promise<void> {
    const child: Pick<Child, 'channel'> = {};
    try {
      await this.open(name, server, installer, child, 'stdio_install_failed');
      await child.channel?.close();
      await installer.finish?.();
    } catch (error) {
      this.log.warn({ server: name, cause: messageOf(error) }, 'stdio_install_failed');
    }
  }

  private async open(
    name: string,
    server: StdioServer,
    launcher: Launcher,
    child: Pick<Child, 'channel'>,
    failed = 'stdio_start_failed',
  ): Promise<Opened> {
    const { connect, StdioChannel } = await import('./handshake.js');
    if (this.closed) return unavailable(say('gateway_stopping').message);
    const newChannel = (): StdioChannel => {
      const channel = new StdioChannel(server, launcher, () => this.running.delete(channel));
      this.running.add(channel);
      return (child.channel = channel);
    };
    const known = this.known.get(name) ?? {};
    this.known.set(name, known);
    const opened = await connect({ newChannel, known, timeout: limits.stdioStartMsMax });
    if (opened.ok) return opened;
    // Before any call, so its words cannot hold a payload.
    const said = hideEchoes(child.channel?.lastWords ?? '', child.channel?.secrets ?? []);
    this.log.warn({ server: name, cause: opened.error.cause, stderr: new Masker().maskReply(said) }, failed);
    return opened;
  }
}
