import { Injectable } from '@nestjs/common';
import { actorOf } from '#access';
import { commitChange, type Committed, type Edit } from '#audit';
import { applyManifest, reportChanges, retireEntry, type SectionName } from '#configuration';
import type { ApplyQuery, ChangeReport, Manifest } from '#contracts';
import { orThrow } from '#edge';
import type { Result } from '#kernel';
import { Platform } from '#platform';
import { SnapshotSync, type Caller } from '#snapshot';

type Work<T> = (edit: Edit) => Promise<Result<T>>;

export const reads = ['read', 'Configuration'] as const;
export const changes = ['change', 'Configuration'] as const;

/** Makes changes for a caller, and answers only once this process serves them. */
@Injectable()
export class Editor {
  constructor(
    private readonly platform: Platform,
    private readonly snapshots: SnapshotSync,
  ) {}

  async commit<T>(caller: Caller, work: Work<T>): Promise<Committed<T>> {
    return this.served(await commitChange(this.platform, actorOf(caller), work));
  }

  async report(caller: Caller, work: Work<unknown>): Promise<ChangeReport> {
    return reportChanges(await this.commit(caller, work));
  }

  retire(caller: Caller, section: SectionName, name: string): Promise<ChangeReport> {
    return this.report(caller, (edit) => retireEntry(edit, section, name));
  }

  async apply(caller: Caller, manifest: Manifest, options: ApplyQuery): Promise<ChangeReport> {
    return this.served(await applyManifest(this.platform, actorOf(caller), manifest, options));
  }

  async served<T>(result: Result<T>): Promise<T> {
    const value = orThrow(result);
    await this.snapshots.refresh();
    return value;
  }
}
