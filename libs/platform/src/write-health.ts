import type { WriteFault } from '#contracts';
import { limits, type Sentence } from '#kernel';
import { sqlStateOf, type PrismaClient } from './database.js';
import { say, sentences } from './sentences.js';

/** By SQLSTATE. Any other error is about one row, or says that Postgres is away. */
const faults: Readonly<Record<string, WriteFault>> = {
  '53100': 'disk_full',
  '58030': 'disk_error',
  '25006': 'read_only',
  '42501': 'no_privilege',
};

export const writeFaultOf = (error: unknown): WriteFault | undefined => faults[sqlStateOf(error) ?? ''];

export const sayWriteFault = (fault: WriteFault): Sentence => say(fault);

export const writeFaultMessages: Readonly<Record<WriteFault, string>> = sentences;

/**
 * Fails where a call's record would, and leaves nothing behind. A real row would prove little, since on a full disk it
 * may still fit in a page that exists. So this inserts no row, and then makes Postgres spill 256 KB to a temporary file.
 */
export const writeProbe = `DO $$ BEGIN
  SET LOCAL lock_timeout = '1s';
  SET LOCAL work_mem = '64kB';
  SET LOCAL temp_tablespaces = '';
  INSERT INTO invocations SELECT * FROM invocations WHERE false;
  PERFORM FROM unnest(array_fill(repeat('x', 1000), ARRAY[256]));
END $$`;

/** Knows why Postgres, though it answers, takes no writes. */
export class WriteHealth {
  private probed?: WriteFault;
  private lastCommit?: { readonly fault: WriteFault; readonly at: number };

  constructor(private readonly prisma: PrismaClient) {}

  get fault(): WriteFault | undefined {
    return this.probed ?? this.lastCommit?.fault;
  }

  commitFailed(error: unknown): void {
    const fault = writeFaultOf(error);
    if (fault) this.lastCommit = { fault, at: performance.now() };
  }

  /** Leaves the probe's finding alone: a small commit can succeed on a full disk. */
  commitSucceeded(): void {
    this.lastCommit = undefined;
  }

  /** Finds a fault, and its end, in a process that gets no calls. Throws what the probe met. */
  async probe(): Promise<void> {
    try {
      await this.prisma.$executeRawUnsafe(writeProbe);
    } catch (error) {
      this.probed = writeFaultOf(error) ?? this.probed;
      throw error;
    }
    this.probed = undefined;
    // Commits that still fail count for more than a probe that passes.
    if (this.lastCommit && performance.now() - this.lastCommit.at > limits.writeProbeEveryMs)
      this.lastCommit = undefined;
  }
}
