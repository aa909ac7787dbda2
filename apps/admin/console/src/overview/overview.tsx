import type { ReactNode } from 'react';
import { Link, useLocation } from 'wouter';
import type { Attention, Traffic } from '#contracts';
import { withQuery } from '../api/client.js';
import { useGet } from '../api/hooks.js';
import { count, duration, percent } from '../i18n/format.js';
import { t } from '../i18n/index.js';
import { causeOf, word } from '../i18n/words.js';
import { Chart } from '../ui/chart.js';
import { Page, Section, useUrlQuery } from '../ui/page.js';
import { Period, utcOffset } from '../ui/period.js';
import { Empty, Loaded } from '../ui/states.js';
import { Table } from '../ui/table.js';
import { NeedsYou, NextStep } from './attention.js';

/** For the very period that was counted, which is widened to whole intervals. */
const callsIn = ({ from, to }: Traffic, filters: Record<string, string | boolean>): string =>
  withQuery('/calls', { ...filters, from, to });

function Figures({ traffic }: { traffic: Traffic }): ReactNode {
  const { calls, statuses, successRate, p95Ms } = traffic;
  const shown = (['failed', 'refused', 'unknown'] as const).filter(
    (status) => status !== 'unknown' || statuses[status],
  );
  const figures: [string, ReactNode][] = [
    [
      t('Calls'),
      <Link key="all" href={callsIn(traffic, { ended: true })}>
        {count(calls)}
      </Link>,
    ],
    [t('Success rate'), percent(successRate)],
    ...shown.map((status): [string, ReactNode] => [
      word(status),
      <Link key={status} href={callsIn(traffic, { status })}>
        {count(statuses[status])}
      </Link>,
    ]),
    [t('95th percentile'), duration(p95Ms)],
  ];
  return (
    <dl className="figures">
      {figures.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

type Group = Traffic['groups'][number];

export function Overview(): ReactNode {
  const [query] = useUrlQuery();
  const [, navigate] = useLocation();
  const period = { from: query.get('from') ?? '24h', to: query.get('to') };
  const pathBy = (by: string): string =>
    withQuery('/api/statistics', { ...period, by, limit: 8, utcOffset: utcOffset() });
  const attention = useGet<Attention>('/api/attention', 10_000);
  const [byError, byTool] = [
    useGet<Traffic>(pathBy('error'), 30_000),
    useGet<Traffic>(pathBy('tool'), 30_000),
  ];
  const onZoom = (start: string, to: string): void => navigate(withQuery('/calls', { from: start, to }));

  return (
    <Page title={t('Overview')} actions={<Period fallback="24h" />}>
      <Loaded query={attention}>
        {(found) => (found.has.call ? <NeedsYou attention={found} /> : <NextStep has={found.has} />)}
      </Loaded>
      {attention.data?.has.call !== false && (
        <Loaded query={byError}>
          {(traffic) => (
            <>
              <Figures traffic={traffic} />
              <Chart title={t('Calls')} kind="calls" height={170} {...{ traffic, onZoom }} />
              <div className="columns">
                <Chart title={t('Did not succeed')} kind="failures" height={130} {...{ traffic, onZoom }} />
                <Chart title={t('Latency')} kind="latency" height={130} {...{ traffic, onZoom }} />
                <Section title={t('Errors by cause')}>
                  <Table<Group>
                    rows={traffic.groups}
                    keyOf={({ errorCode = '' }) => errorCode}
                    empty={<Empty title={t('No errors in this period')} />}
                    columns={[
                      {
                        name: t('Cause'),
                        cell: ({ errorCode = '' }) => (
                          <Link href={callsIn(traffic, { errorCode })}>{causeOf(errorCode)}</Link>
                        ),
                      },
                      { name: t('Calls'), kind: 'number', width: 90, cell: ({ calls }) => count(calls) },
                      {
                        name: t('Share'),
                        kind: 'number',
                        width: 80,
                        cell: ({ calls }) => percent(calls / traffic.calls),
                      },
                    ]}
                  />
                </Section>
                <Section title={t('Busiest tools')}>
                  <Loaded query={byTool}>
                    {({ groups }) => (
                      <Table<Group>
                        rows={groups}
                        keyOf={({ tool = '' }) => tool}
                        empty={<Empty title={t('No calls in this period')} />}
                        columns={[
                          {
                            name: t('Tool'),
                            cell: ({ tool = '' }) => (
                              <Link href={callsIn(traffic, { tool, ended: true })}>{tool || '""'}</Link>
                            ),
                          },
                          { name: t('Calls'), kind: 'number', width: 80, cell: ({ calls }) => count(calls) },
                          {
                            name: t('Success rate'),
                            kind: 'number',
                            width: 110,
                            cell: ({ successRate }) => percent(successRate),
                          },
                          { name: 'p95', kind: 'number', width: 80, cell: ({ p95Ms }) => duration(p95Ms) },
                        ]}
                      />
                    )}
                  </Loaded>
                </Section>
              </div>
            </>
          )}
        </Loaded>
      )}
    </Page>
  );
}
