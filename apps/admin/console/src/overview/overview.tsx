import type { ReactNode } from 'react';
import { Link, useLocation } from 'wouter';
import type { Attention, Traffic } from '#contracts';
import { withQuery } from '../api/client.js';
import { useGet } from '../api/hooks.js';
import { count, duration, percent } from '../i18n/format.js';
import { t } from '../i18n/index.js';
import { causeOf } from '../i18n/words.js';
import { Chart } from '../ui/chart.js';
import { Page, Section, useUrlQuery } from '../ui/page.js';
import { Period, utcOffset } from '../ui/period.js';
import { Empty, Loaded } from '../ui/states.js';
import { Table } from '../ui/table.js';
import { NeedsYou, NextStep } from './attention.js';

type Group = Traffic['groups'][number];

export function Overview(): ReactNode {
  const [query] = useUrlQuery();
  const [, navigate] = useLocation();
  const from = query.get('from') ?? '24h';
  const pathBy = (by: string): string =>
    withQuery('/api/statistics', { from, by, limit: 8, utcOffset: utcOffset() });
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
              <dl className="figures">
                {[
                  [t('Calls'), count(traffic.calls)],
                  [t('Success rate'), percent(traffic.successRate)],
                  [t('Failed'), count(traffic.failed)],
                  [t('Refused'), count(traffic.refused)],
                  [t('95th percentile'), duration(traffic.p95Ms)],
                ].map(([name, value]) => (
                  <div key={name}>
                    <dt>{name}</dt>
                    <dd>{value}</dd>
                  </div>
                ))}
              </dl>
              <Chart title={t('Calls')} kind="calls" height={170} {...{ traffic, onZoom }} />
              <div className="columns">
                <Chart title={t('Failures')} kind="failures" height={130} {...{ traffic, onZoom }} />
                <Chart title={t('Latency')} kind="latency" height={130} {...{ traffic, onZoom }} />
                <Section title={t('Failures by cause')}>
                  <Table<Group>
                    rows={traffic.groups}
                    keyOf={({ errorCode = '' }) => errorCode}
                    empty={<Empty title={t('Nothing failed in this period')} />}
                    columns={[
                      {
                        name: t('Cause'),
                        cell: ({ errorCode = '' }) => (
                          <Link href={withQuery('/calls', { errorCode, from })}>{causeOf(errorCode)}</Link>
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
                              <Link href={withQuery('/calls', { tool, from })}>{tool || '""'}</Link>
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
