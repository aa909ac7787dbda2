import { useState, type ReactNode } from 'react';
import type { InvocationRecord, Preview, WhyUndecidable } from '#contracts';
import { writeJson } from '#kernel';
import { useAll } from '../api/hooks.js';
import { KeyArguments, Who } from '../calls/call-columns.js';
import { count, when } from '../i18n/format.js';
import { t, type Phrase } from '../i18n/index.js';
import { Button, Copy } from '../ui/button.js';
import { visible } from '../ui/code.js';
import { Badge, Section } from '../ui/page.js';
import { Loaded } from '../ui/states.js';
import { Table } from '../ui/table.js';

const doubts: Readonly<Record<WhyUndecidable, Phrase>> = {
  masked: 'Some depend on a masked argument.',
  erased: 'Some have had their arguments erased.',
  needs_auditor: 'Some depend on values that only an auditor may read.',
  sso: 'Some depend on SSO claims that their records did not keep.',
};

const change = ({ before, after }: { before: string; after: string }): ReactNode => (
  <>
    <Badge state={before} /> → <Badge state={after} />
  </>
);

export function PreviewReport({ preview, manifest }: { preview: Preview; manifest: object }): ReactNode {
  const { examined, changed, undecidable, groups } = preview;
  const values = { changed: count(changed.length), examined: count(examined), n: count(undecidable.length) };
  const reasons = new Set(undecidable.map(({ reason }) => reason));
  const link = `${location.origin}/preview#${encodeURIComponent(writeJson(manifest))}`;
  const calls = [
    ...changed.map((call) => [call.invocationId, change(call)] as const),
    ...undecidable.map(({ invocationId }) => [invocationId, <Badge key="" state="undecidable" />] as const),
  ];
  return (
    <div className="stack tight">
      <p role="status">
        <strong>
          {examined === 0
            ? t('There are no recorded calls to try it on.')
            : undecidable.length === 0
              ? t('{changed} of the last {examined} recorded calls would be decided differently.', values)
              : t('Cannot tell for {n} of the last {examined} recorded calls.', values)}
        </strong>{' '}
        {[...reasons].map((reason) => t(doubts[reason])).join(' ')}{' '}
        {undecidable.length > 0 &&
          changed.length > 0 &&
          t('Of the rest, {changed} would be decided differently.', values)}
      </p>
      {reasons.has('needs_auditor') && (
        <div className="row">
          <a href={link} target="_blank">
            {t('A link that shows an auditor the whole preview')}
          </a>
          <Copy text={link} />
        </div>
      )}
      <Table
        rows={groups.slice(0, 100)}
        keyOf={({ example }) => example}
        columns={[
          { name: t('Principal'), cell: ({ principal }) => visible(principal) },
          { name: t('Tool'), cell: ({ tool }) => <code>{visible(tool)}</code> },
          { name: t('Change'), width: 220, cell: change },
          { name: t('Calls'), kind: 'number', width: 80, cell: (group) => count(group.calls) },
        ]}
      />
      {calls.length > 0 && <Calls calls={calls} />}
    </div>
  );
}

const pageSize = 20;

function Calls({ calls }: { calls: readonly (readonly [id: string, change: ReactNode])[] }): ReactNode {
  const [first, setFirst] = useState(0);
  const shown = new Map(calls.slice(first, first + pageSize));
  const records = useAll<InvocationRecord>(`/api/invocations?brief&ids=${[...shown.keys()].join()}`);
  const paging = calls.length > pageSize && (
    <>
      <span className="muted">
        {count(first + 1)}–{count(first + shown.size)} / {count(calls.length)}
      </span>
      {first > 0 && <Button onClick={() => setFirst(first - pageSize)}>{t('Previous')}</Button>}
      {first + pageSize < calls.length && (
        <Button onClick={() => setFirst(first + pageSize)}>{t('Next')}</Button>
      )}
    </>
  );
  return (
    <Section title={t('The calls')} actions={paging}>
      <Loaded query={records}>
        {(rows) => (
          <Table
            rows={rows}
            keyOf={({ id }) => id}
            columns={[
              {
                name: t('Time'),
                width: 138,
                cell: ({ id, startedAt }) => (
                  <a target="_blank" href={`/calls?call=${id}`}>
                    {when(startedAt)}
                  </a>
                ),
              },
              { name: t('Who'), width: 140, cell: (call) => <Who {...call} /> },
              {
                name: t('Tool'),
                cell: ({ tool, arguments: args }) => (
                  <>
                    <code className="pair">{visible(tool)}</code>
                    <KeyArguments value={args} />
                  </>
                ),
              },
              { name: t('Change'), width: 170, cell: ({ id }) => shown.get(id) },
            ]}
          />
        )}
      </Loaded>
    </Section>
  );
}
