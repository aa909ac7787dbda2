import { spawn, type ChildProcessWithoutNullStreams } from 'node:child_process';
import { codeOf, limits, writeJson, type JsonObject } from '#kernel';
import { credentialsOf } from '../outbound/headers.js';
import { say } from '../sentences.js';
import { Channel, type Pending } from './channel.js';
import type { Launcher, StdioServer } from './sandbox/launch.js';

// Its input is a pipe from this process, which closes however this process ends.
const watchdog = 'read _; kill -TERM -$0 && sleep 1 && kill -KILL -$0; [ -z "$1" ] || rm -rf "$1"';

/** A child process that speaks MCP, a message a line. */
export class StdioChannel extends Channel {
  /** By these two the client knows stdio, where a server may ignore what it does not understand. */
  readonly pid = null;
  readonly stderr = null;
  readonly keepsState = true;
  /** The end of what it wrote to standard error. */
  lastWords = '';
  /** What of its environment must not come back out. */
  readonly secrets: readonly string[];
  private child?: ChildProcessWithoutNullStreams;
  private guard?: ChildProcessWithoutNullStreams;
  private ended: Promise<void> = Promise.resolve();

  constructor(
    server: StdioServer,
    private readonly launcher: Launcher,
    private readonly onEnded: () => void,
  ) {
    super();
    this.secrets = credentialsOf(server.env);
  }

  start(): Promise<void> {
    const { command, args, env, cwd, uid, gid, scratch = '' } = this.launcher.newLaunch();
    // A group of its own, so that what it starts ends with it.
    const child = spawn(command, args, { cwd, env, uid, gid, detached: true });
    this.child = child;
    if (child.pid)
      this.guard = spawn('/bin/sh', ['-c', watchdog, String(child.pid), scratch], {
        env: { PATH: '/usr/bin:/bin' },
        detached: true,
      });
    for (const stream of [child.stdin, this.guard, this.guard?.stdin]) stream?.on('error', () => undefined);
    child.stderr
      .setEncoding('utf8')
      .on('data', (text: string) => (this.lastWords = (this.lastWords + text).slice(-1000)));

    let line = '';
    let heard: Promise<unknown> = Promise.resolve();
    child.stdout.setEncoding('utf8').on('data', (text: string) => {
      const [first = '', ...more] = text.split('\n');
      line += first;
      for (const next of more) {
        heard = this.receive(line, heard);
        line = next;
      }
      if (line.length > limits.replyBytesMax) return this.onTooLarge();
      const errand = this.oldest?.errand;
      const room = errand?.holding?.addOrWait(text.length, errand.signal);
      if (!room) return;
      child.stdout.pause();
      void room.then(() => child.stdout.resume());
    });
    child.on('error', (error) =>
      this.stop(say('process_not_started', { code: String(codeOf(error)) }).message),
    );
    child.on('exit', (code, signal) =>
      this.stop(say('process_ended', { status: signal ?? String(code) }).message),
    );
    // After the responses that were read last have been handed on.
    this.ended = new Promise<void>((resolve) =>
      child.on('close', () => void heard.then(() => setImmediate(resolve))),
    ).then(() => {
      this.onclose?.();
      this.onEnded();
    });
    return Promise.resolve();
  }

  override isUsable(): boolean {
    return !this.closed && this.launcher.stillHolds();
  }

  close(): Promise<void> {
    this.stop(say('request_stopped').message);
    return this.ended;
  }

  protected deliver(message: JsonObject, { errand }: Pending = {}): Promise<void> {
    if (this.closed) return Promise.reject(new Error('The process has ended.'));
    if (errand) Object.assign(errand, { sent: true, secrets: this.secrets });
    this.child?.stdin.write(`${writeJson(message)}\n`);
    return Promise.resolve();
  }

  protected override onTooLarge(): void {
    this.stop(say('reply_too_large').message);
    this.child?.stdout.destroy();
  }

  private stop(cause: string): void {
    this.closed = true;
    this.failure ??= { kind: 'broken', sent: false, cause };
    this.child?.stdin.end();
    this.guard?.stdin.end();
    // A process that left its group may keep the pipes open for ever.
    setTimeout(() => {
      for (const stream of [this.child?.stdout, this.child?.stderr]) stream?.destroy();
    }, limits.mcpSessionEndMsMax).unref();
  }
}
