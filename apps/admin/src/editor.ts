import { Injectable } from '@nestjs/common';
import { actorOf } from '#access';
import { checkUnchangedSince, commitChange, type Committed, type Edit, type Seen } from '#audit';
import { applyManifest, reportChanges, retireEntry, sections, type SectionName } from '#configuration';
import type { ApplyQuery, ApplyReport, ChangeReport, Manifest, SeenQuery } from '#contracts';
import { orThrow } from '#edge';
import type { Result } from '#kernel';
import { Platform } from '#platform';
import { SnapshotSync, type Caller } from '#snapshot';

type Work<T> = (edit: Edit) => Promise<Result<T>>;

export const reads = ['read', 'Configuration'] as const;
export const changes = ['change', 'Configuration'] as const;

export const seen = (kind: Seen['kind'], name: string, query: SeenQuery): Seen => ({
  kind,
  names: [name],
  since: query.ifUnchangedSince,
});

/** Makes changes for a caller, and answers only once this process serves them. */
@Injectable()
export class Editor {
  constructor(
    private readonly platform: Platform,
    private readonly snapshots: SnapshotSync,
  ) {}

  async commit<T>(caller: Caller, work: Work<T>, saw?: Seen): Promise<Committed<T>> {
    const checked: Work<T> = async (edit) => {
      const unchanged = saw && (await checkUnchangedSince(edit.db, saw));
      return unchanged?.ok === false ? unchanged : work(edit);
    };
    return this.served(await commitChange(this.platform, actorOf(caller), checked));
  }

  async report(caller: Caller, work: Work<unknown>, saw?: Seen): Promise<ChangeReport> {
    return reportChanges(await this.commit(caller, work, saw));
  }

  retire(caller: Caller, section: SectionName, name: string, query: SeenQuery): Promise<ChangeReport> {
    const saw = seen(sections[section].kind, name, query);
    return this.report(caller, (edit) => retireEntry(edit, section, name), saw);
  }

  async apply(caller: Caller, manifest: Manifest, options: ApplyQuery): Promise<ApplyReport> {
    return this.served(await applyManifest(this.platform, actorOf(caller), manifest, options));
  }

  async served<T>(result: Result<T>): Promise<T> {
    const value = orThrow(result);
    await this.snapshots.refresh();
    return value;
  }
}
