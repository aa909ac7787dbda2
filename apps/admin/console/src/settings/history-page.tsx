import type { ReactNode } from 'react';
import { Link, useParams } from 'wouter';
import type { ChangeEvent, Reading, RolloutView } from '#contracts';
import { canonicalJson, objectIn, textIn } from '#kernel';
import { withQuery } from '../api/client.js';
import { useGet, usePages } from '../api/hooks.js';
import { lockOf } from '../api/permissions.js';
import { KeyArguments } from '../calls/call-columns.js';
import { when } from '../i18n/format.js';
import { t, type Phrase } from '../i18n/index.js';
import { reasonOf } from '../i18n/worded.js';
import { word } from '../i18n/words.js';
import { JsonView } from '../ui/code.js';
import { Diff } from '../ui/diff.js';
import { named, Select } from '../ui/form.js';
import { Facts, Page, Panel, useUrlQuery } from '../ui/page.js';
import { Period } from '../ui/period.js';
import { SearchBox } from '../ui/search-box.js';
import { Empty, Failed } from '../ui/states.js';
import { PagedTable } from '../ui/table.js';

const tabs = (): [string, string][] => [
  ['/history', t('Changes')],
  ['/history/readings', t('Who read the record')],
];

export default function HistoryPage(): ReactNode {
  if (useParams().tab !== 'readings') return <Changes />;
  const lock = lockOf('payloads');
  return (
    <Page title={t('History')} tabs={tabs()}>
      {lock ? <Empty title={lock} /> : <Readings />}
    </Page>
  );
}

const kinds = [
  'tool',
  'rollout',
  'role',
  'principal',
  'key',
  'upstream',
  'agent',
  'group',
  'sso_mapping',
  'session',
  'audit',
  'secret_key',
];

const subjectOf = ({ kind, name, version, after }: ChangeEvent): string =>
  (kind === 'key' ? textIn(objectIn(after).principal) : name) + (version ? ` v${version}` : '');

function fieldsOf({ before, after }: ChangeEvent): string {
  const [old, now] = [objectIn(before), objectIn(after)];
  return before && after
    ? Object.keys({ ...old, ...now })
        .filter((name) => canonicalJson(old[name]) !== canonicalJson(now[name]))
        .join(', ')
    : '';
}

function Changes(): ReactNode {
  const [query, setQuery] = useUrlQuery();
  const { change: open, ...filters } = Object.fromEntries(query);
  const pages = usePages<ChangeEvent>(withQuery('/api/changes', { ...filters, q: filters.q?.trim() }), {
    keep: true,
  });
  const onOpen = (change: string | undefined): void => setQuery({ change }, true);
  const listed = pages.data?.find(({ id }) => id === open);
  const linked = useGet<ChangeEvent>(open && !listed && `/api/changes/${encodeURIComponent(open)}`);
  const shown = listed ?? linked.data;
  const panel = shown && (
    <Panel title={subjectOf(shown)} onClose={() => onOpen(undefined)}>
      <Facts
        facts={[
          [t('Change'), `${word(shown.kind)} · ${word(shown.action)}`],
          [t('By'), shown.actor],
          [t('Time'), when(shown.at)],
          [t('Revision'), shown.revision],
          [t('Why'), shown.kind === 'rollout' && reasonOf(shown.after as RolloutView)],
          [
            t('History'),
            <Link
              key="all"
              href={withQuery('/history', { kind: shown.kind, name: shown.name, change: open })}
            >
              {t('Only its changes')}
            </Link>,
          ],
        ]}
      />
      {shown.kind === 'rollout' ? (
        <details>
          <summary>JSON</summary>
          <JsonView value={shown.after} />
        </details>
      ) : (
        <Diff before={shown.before} after={shown.after} />
      )}
    </Panel>
  );
  return (
    <Page title={t('History')} tabs={tabs()} panel={panel}>
      <Failed error={linked.error} />
      <div className="row">
        <SearchBox label={t('Search changes')} placeholder={t('Name, or who changed it')} />
        <Select
          label={t('Kind')}
          value={filters.kind ?? ''}
          onChange={(kind) => setQuery({ kind })}
          choices={[['', t('Any kind')], ...named(kinds, word)]}
        />
        <Period />
        {['name', 'actor'].map(
          (field) =>
            filters[field] && (
              <button
                key={field}
                type="button"
                className="chip"
                onClick={() => setQuery({ [field]: undefined })}
              >
                {filters[field]} ×
              </button>
            ),
        )}
      </div>
      <PagedTable
        {...{ pages, open, onOpen }}
        keyOf={({ id }) => id}
        empty={<Empty title={t('No change matches')} />}
        columns={[
          { name: t('Time'), width: 138, cell: ({ at }) => when(at) },
          { name: t('By'), width: 160, kind: 'extra', cell: ({ actor }) => actor },
          {
            name: t('What'),
            cell: (change) => (
              <>
                <span className="muted">{word(change.kind)}</span> {subjectOf(change)}
              </>
            ),
          },
          {
            name: t('Change'),
            cell: (change) => (
              <>
                {word(change.action)}{' '}
                <span className="muted">{change.kind !== 'rollout' && fieldsOf(change)}</span>
              </>
            ),
          },
        ]}
      />
    </Page>
  );
}

const readings: Readonly<Record<Reading['kind'], Phrase>> = {
  search: 'Searched',
  record: 'Opened a call',
  run: 'Opened a run',
  tail: 'Watched live',
  export: 'Exported',
  preview: 'Previewed a change',
};

function Readings(): ReactNode {
  return (
    <PagedTable
      pages={usePages<Reading>('/api/audit/readings')}
      keyOf={({ id }) => id}
      empty={<Empty title={t('Nobody has read a payload yet')} />}
      columns={[
        { name: t('Time'), width: 138, cell: ({ at }) => when(at) },
        { name: t('By'), width: 200, cell: ({ reader }) => reader },
        { name: t('What'), width: 170, cell: ({ kind }) => t(readings[kind]) },
        { name: t('Filters'), cell: ({ filters }) => <KeyArguments value={filters} /> },
        {
          name: t('Records shown'),
          width: 130,
          kind: 'number',
          cell: ({ shown, kind }) =>
            kind === 'record' ? (
              <Link href={withQuery('/calls', { call: shown[0] })}>1</Link>
            ) : (
              shown.length || ''
            ),
        },
      ]}
    />
  );
}
