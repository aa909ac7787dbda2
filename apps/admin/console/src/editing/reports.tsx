import type { ReactNode } from 'react';
import type { Preview, WhyUndecidable } from '#contracts';
import { isObject, mapMembers, type JsonObject, type Problem } from '#kernel';
import { withQuery } from '../api/client.js';
import { count } from '../i18n/format.js';
import { t, type Phrase } from '../i18n/index.js';
import { curlOf } from './snippets.js';
import { Badge } from '../ui/page.js';
import { Table } from '../ui/table.js';

export function Warnings({ problems }: { problems: readonly Problem[] }): ReactNode {
  if (problems.length === 0)
    return (
      <p role="status" className="notice good">
        {t('No warnings.')}
      </p>
    );
  return (
    <ul className="notice warn">
      {problems.slice(0, 50).map(({ path, message }) => (
        <li key={path + message}>
          <code>{path}</code> {message}
        </li>
      ))}
      {problems.length > 50 && <li>{t('And {n} more.', { n: problems.length - 50 })}</li>}
    </ul>
  );
}

const doubts: Readonly<Record<WhyUndecidable, Phrase>> = {
  masked: 'Some depend on a masked argument.',
  erased: 'Some have had their arguments erased.',
  needs_auditor: 'Some depend on arguments that only an auditor may read.',
  sso: 'Some depend on SSO claims, which records do not keep.',
};

export function PreviewReport({
  preview: { examined, changed, undecidable, groups },
}: {
  preview: Preview;
}): ReactNode {
  return (
    <div className="stack tight">
      <p role="status">
        <strong>
          {t('{changed} of the last {examined} recorded calls would be decided differently.', {
            changed: count(changed.length),
            examined: count(examined),
          })}{' '}
          {undecidable.length > 0 &&
            t('For {n} more, that cannot be told.', { n: count(undecidable.length) })}
        </strong>{' '}
        {[...new Set(undecidable.map(({ reason }) => t(doubts[reason])))].join(' ')}
      </p>
      <Table
        rows={groups.slice(0, 100)}
        keyOf={({ example }) => example}
        columns={[
          { name: t('Principal'), cell: ({ principal }) => principal },
          { name: t('Tool'), cell: ({ tool }) => <code>{tool}</code> },
          {
            name: t('Change'),
            width: 220,
            cell: ({ before, after }) => (
              <>
                <Badge state={before} /> → <Badge state={after} />
              </>
            ),
          },
          {
            name: t('Calls'),
            kind: 'number',
            width: 80,
            cell: ({ calls, example }) => (
              <a target="_blank" href={withQuery('/calls', { call: example })}>
                {count(calls)}
              </a>
            ),
          },
        ]}
      />
    </div>
  );
}

/** With no credential in it, since it is there to be copied and shown. */
export function applyCommand(section: string, entry: JsonObject): string {
  const { headers, oauth } = entry;
  const shown = {
    ...entry,
    headers: isObject(headers) ? mapMembers(headers, () => '...') : undefined,
    oauth: isObject(oauth) ? { ...oauth, clientSecret: oauth.clientSecret && '...' } : undefined,
  };
  return curlOf(`${location.origin}/api/apply`, { [section]: [shown] });
}
