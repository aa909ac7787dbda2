import type { ReactNode } from 'react';
import type { InvocationRecord } from '#contracts';
import { isObject, shorten, writeJson } from '#kernel';
import { duration, when } from '../i18n/format.js';
import { t } from '../i18n/index.js';
import { causeOf } from '../i18n/words.js';
import { visible } from '../ui/code.js';
import { Badge } from '../ui/page.js';
import type { Column } from '../ui/table.js';

/** Plain values first, since they are what tells one refund from another. */
export function KeyArguments({ value }: { value: unknown }): ReactNode {
  const members = isObject(value) ? Object.entries(value).slice(0, 20) : [];
  const weight = (item: unknown): number =>
    Array.isArray(item) || isObject(item) ? 2 : String(item).length > 40 ? 1 : 0;
  return members
    .toSorted(([, a], [, b]) => weight(a) - weight(b))
    .slice(0, 6)
    .map(([name, item]) => (
      <span key={name} className="pair">
        <span className="muted">{visible(shorten(name, 40))}</span>{' '}
        {visible(shorten(typeof item === 'string' ? item : writeJson(item), 80))}
      </span>
    ));
}

export function Who({ principal, endUser }: Pick<InvocationRecord, 'principal' | 'endUser'>): ReactNode {
  return (
    <>
      {visible(principal)}
      {endUser && principal !== `sso:${endUser}` && <span className="muted"> · {visible(endUser)}</span>}
    </>
  );
}

export const callColumns = (): Column<InvocationRecord>[] => [
  { name: t('Time'), width: 138, cell: ({ startedAt }) => when(startedAt) },
  { name: t('Who'), width: 200, kind: 'extra', cell: (call) => <Who {...call} /> },
  {
    name: t('Tool'),
    width: 172,
    cell: ({ tool, version, parentId }) => (
      <>
        {parentId && <span className="muted">↳ </span>}
        <code>{visible(tool)}</code>
        {version && <span className="muted"> v{version}</span>}
      </>
    ),
  },
  {
    name: t('Arguments'),
    cell: (call) => (call.erased ? <Badge state="erased" /> : <KeyArguments value={call.arguments} />),
  },
  {
    name: t('Outcome'),
    width: 140,
    cell: ({ status, error, degraded }) => (
      <span title={error && causeOf(error.code)}>
        <Badge state={degraded ? 'degraded' : status} />
      </span>
    ),
  },
  { name: t('Took'), width: 76, kind: 'extra number', cell: ({ durationMs }) => duration(durationMs) },
];

export const callTabs = (): [string, string][] => [
  ['/calls', t('Tool calls')],
  ['/runs', t('Agent runs')],
];
