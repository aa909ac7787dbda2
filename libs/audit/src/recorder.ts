import { err, fail, ok, type Result } from '#kernel';
import type { Platform } from '#platform';
import type { GroupCommit } from './group-commit.js';
import { readingRow, type ReadingEntry } from './readings.js';
import { runEndRows, runRow, type RunEnd, type RunEntry } from './run-entries.js';
import { say } from './sentences.js';

export const auditUnavailable = fail(
  'audit_unavailable',
  'The call could not be recorded, so it did not run. It is safe to try again shortly.',
);

/** Writes the evidence of agents' runs and of readings. Calls have their journal, whose commits these share. */
export class Recorder {
  constructor(
    private readonly platform: Platform,
    private readonly commits: Pick<GroupCommit, 'commit' | 'keepTrying' | 'shed'>,
  ) {}

  /** Nothing goes to a model before this settles well. */
  async recordRun(run: RunEntry): Promise<Result<unknown>> {
    const shed = this.commits.shed();
    if (shed) return err(shed);
    return this.commits.commit([runRow(run)]).then(ok, () => {
      this.platform.events.note('audit_unavailable');
      return auditUnavailable;
    });
  }

  /** No payload is shown before this settles well. */
  recordReading(reading: ReadingEntry): Promise<Result<unknown>> {
    return this.commits
      .commit([readingRow(reading)])
      .then(ok, () => fail('audit_unavailable', say('reading_not_recorded')));
  }

  /** Never fails. Settles after the first try, and goes on trying. */
  finishRun(id: string, end: RunEnd): Promise<void> {
    const rows = runEndRows(id, end);
    return new Promise((settle) => {
      void this.commits
        .keepTrying(() => this.commits.commit(rows), settle)
        .catch(() => this.platform.events.note('outcome_lost', { id }))
        .finally(settle);
    });
  }
}
