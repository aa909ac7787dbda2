import { useState, type ReactNode } from 'react';
import type { InvocationRecord, Traffic } from '#contracts';
import { withQuery } from '../api/client.js';
import { useGet, usePages } from '../api/hooks.js';
import { lockOf } from '../api/permissions.js';
import { t } from '../i18n/index.js';
import { Button } from '../ui/button.js';
import { Chart } from '../ui/chart.js';
import { Dialog } from '../ui/dialog.js';
import { Page, useUrlQuery } from '../ui/page.js';
import { utcOffset } from '../ui/period.js';
import { Empty, Loaded } from '../ui/states.js';
import { More, Table } from '../ui/table.js';
import { callColumns, callTabs } from './call-columns.js';
import { CallPanel } from './call-panel.js';
import { Filters, filtersIn } from './filters.js';
import { Seals } from './seals.js';
import { useStatuses } from './use-statuses.js';
import { useTail } from './use-tail.js';

const charted = ['tool', 'principal', 'version', 'from', 'to'];

export default function CallsPage(): ReactNode {
  const [query, setQuery] = useUrlQuery();
  const [filters, open, isLive] = [filtersIn(query), query.get('call'), query.has('live')];
  const pages = usePages<InvocationRecord>(withQuery('/api/invocations?brief', filters));
  const live = useTail(isLive && withQuery('/api/audit/tail?brief', filters));
  const status = query.get('status');
  // A live list is of what matches now.
  const rows = useStatuses((isLive ? live : pages).data ?? []).filter(
    (call) => !isLive || !status || call.status === status,
  );
  const ofChart = Object.fromEntries(charted.map((name) => [name, query.get(name)]));
  const traffic = useGet<Traffic>(
    withQuery('/api/statistics', { ...ofChart, utcOffset: utcOffset() }),
    isLive ? 5000 : undefined,
  );
  const isWider = [...filters.keys()].some((name) => ![...charted, 'ended'].includes(name));
  const onOpen = (call: string | undefined): void => setQuery({ call }, true);
  const chartTitle = query.has('from') || query.has('to') ? t('Calls') : t('Last 24 hours');

  return (
    <Page
      title={t('Calls')}
      tabs={callTabs()}
      panel={open && <CallPanel key={open} id={open} onClose={() => onOpen(undefined)} />}
      actions={
        <>
          <Seals />
          <Button pressed={isLive} onClick={() => setQuery({ live: isLive ? undefined : 'true' })}>
            {t('Live')}
          </Button>
          <Export filters={filters} />
        </>
      }
    >
      <Filters />
      {traffic.data && (
        <Chart
          title={
            isWider
              ? t('{title}, by tool, version and principal only', { title: chartTitle })
              : t('{title} · drag to zoom', { title: chartTitle })
          }
          kind="calls"
          height={96}
          traffic={traffic.data}
          onZoom={(from, to) => setQuery({ from, to, live: undefined })}
        />
      )}
      {live.isReconnecting && (
        <p role="status" className="notice warn">
          {t('Toolgate does not answer, so this list is not live now. It carries on by itself.')}
        </p>
      )}
      <Loaded query={isLive ? live : pages}>
        {() => (
          <>
            <Table
              {...{ rows, open, onOpen }}
              columns={callColumns()}
              keyOf={({ id }) => id}
              empty={
                <Empty title={filters.size > 0 ? t('No call matches these filters') : t('No calls yet')} />
              }
            />
            {!isLive && <More pages={pages} />}
            {rows.length > 1 && <p className="muted">{t('J and K move between calls.')}</p>}
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Export({ filters }: { filters: URLSearchParams }): ReactNode {
  const [asking, setAsking] = useState(false);
  const [lock, close] = [lockOf('payloads'), (): void => setAsking(false)];
  const { timeZone } = new Intl.DateTimeFormat().resolvedOptions();
  const link = (format: string): string =>
    withQuery(withQuery('/api/audit/export', { format, timeZone }), filters);
  return (
    <>
      <Button onClick={() => setAsking(true)}>{t('Export')}</Button>
      {asking && (
        <Dialog title={t('Export every call that matches')} onClose={close}>
          <p>
            {t('The export is recorded in your name.')} {t('Its times are in {timeZone}.', { timeZone })}{' '}
            {lock && t('Arguments and results are left out. {lock}.', { lock })}
          </p>
          <div className="row end">
            <Button onClick={close}>{t('Close')}</Button>
            <a className="button" download href={link('jsonl')}>
              JSON Lines
            </a>
            <a className="button primary" download href={link('csv')}>
              CSV
            </a>
          </div>
        </Dialog>
      )}
    </>
  );
}
