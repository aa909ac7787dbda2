import type { ReactNode } from 'react';
import type { ChangeReport } from '#contracts';
import { type JsonObject, type Problem } from '#kernel';
import { t } from '../i18n/index.js';
import { worded } from '../i18n/worded.js';
import { curlOf } from './snippets.js';
import { replaceSecrets } from './upstream-secrets.js';

type Change = ChangeReport['changes'][number];

export function Warnings({ problems }: { problems: readonly Problem[] }): ReactNode {
  if (problems.length === 0)
    return (
      <p role="status" className="notice good">
        {t('No warnings.')}
      </p>
    );
  return (
    <ul className="notice warn">
      {problems.slice(0, 50).map((problem) => (
        <li key={problem.path + problem.message}>
          <code>{problem.path}</code> {worded(problem)}
        </li>
      ))}
      {problems.length > 50 && <li>{t('And {n} more.', { n: problems.length - 50 })}</li>}
    </ul>
  );
}

/** With no credential in it, since it is there to be copied and shown. */
export function applyCommand(section: string, entry: JsonObject): string {
  const shown = section === 'upstreams' ? replaceSecrets(entry, '...') : entry;
  return curlOf(`${location.origin}/api/apply`, { [section]: [shown] });
}

export const endsRollout = ({ kind, action }: Change): boolean =>
  kind === 'rollout' && (action === 'promoted' || action === 'rolled_back');

/** From a dry run: the rollouts that a release would end. */
export const EndedRollouts = ({ changes }: { changes: readonly Change[] }): ReactNode =>
  changes.filter(endsRollout).map(({ name, action, version = 0 }) => (
    <p key={name} role="alert" className="notice warn">
      {t(
        action === 'promoted'
          ? 'This ends the rollout of {name} v{version}, and serves it to everyone.'
          : 'This ends the rollout of {name} v{version}, and rolls that version back.',
        { name, version },
      )}
    </p>
  ));
