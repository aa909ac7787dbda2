import { Injectable } from '@nestjs/common';
import { adminAbility, type AdminAbility } from '#access';
import { commitChange, type Committed, type Edit } from '#audit';
import { applyManifest, reportChanges, type Applier } from '#configuration';
import type { ApplyQuery, ChangeReport, Manifest } from '#contracts';
import { orThrow } from '#edge';
import type { Result } from '#kernel';
import { Platform } from '#platform';
import { Follower, type Caller } from '#snapshot';

type Work<T> = (edit: Edit, can: AdminAbility) => Promise<Result<T>>;

export const reads = ['read', 'Configuration'] as const;
export const changes = ['change', 'Configuration'] as const;

export const applierOf = ({ name, keyId, roles }: Caller): Applier => ({
  name,
  keyId,
  can: adminAbility(roles),
});

/** Makes changes for a caller, and answers only once this process serves them. */
@Injectable()
export class Editor {
  constructor(
    private readonly platform: Platform,
    private readonly follower: Follower,
  ) {}

  async commit<T>(caller: Caller, work: Work<T>): Promise<Committed<T>> {
    const applier = applierOf(caller);
    return this.served(await commitChange(this.platform, applier, (edit) => work(edit, applier.can)));
  }

  async report(caller: Caller, work: Work<unknown>): Promise<ChangeReport> {
    return reportChanges(await this.commit(caller, work));
  }

  async apply(caller: Caller, manifest: Manifest, options: ApplyQuery): Promise<ChangeReport> {
    return this.served(await applyManifest(this.platform, applierOf(caller), manifest, options));
  }

  async served<T>(result: Result<T>): Promise<T> {
    const value = orThrow(result);
    await this.follower.refresh();
    return value;
  }
}
