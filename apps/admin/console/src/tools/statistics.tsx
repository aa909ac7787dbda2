import type { ReactNode } from 'react';
import { Link, useLocation } from 'wouter';
import type { Statistics as Figures, ToolView, Traffic, VersionStatistics } from '#contracts';
import { toolPath, withQuery } from '../api/client.js';
import { useGet } from '../api/hooks.js';
import { count, duration, percent, when } from '../i18n/format.js';
import { t } from '../i18n/index.js';
import { causeOf } from '../i18n/words.js';
import { Chart } from '../ui/chart.js';
import { Section, useUrlQuery } from '../ui/page.js';
import { Period, utcOffset } from '../ui/period.js';
import { Empty, Loaded } from '../ui/states.js';
import { Table } from '../ui/table.js';

export function Statistics({ tool: { name: tool, stable } }: { tool: ToolView }): ReactNode {
  const [query] = useUrlQuery();
  const period = { from: query.get('from') ?? '24h', to: query.get('to') };
  const [, navigate] = useLocation();
  const overTime = useGet<Traffic>(withQuery('/api/statistics', { tool, ...period, utcOffset: utcOffset() }));
  // The chart's period is widened to whole intervals, and the table and the links follow it.
  const { from, to } = overTime.data ?? {};
  const figures = useGet<Figures>(from && withQuery(`/api${toolPath(tool)}/stats`, { from, to }));
  const calls = (filters: Record<string, string | number>): string =>
    withQuery('/calls', { tool, from, to, ...filters });
  const onZoom = (start: string, end: string): void => navigate(calls({ from: start, to: end }));
  return (
    <>
      <div className="row spread">
        <Period fallback="24h" />
        <Link href={calls({})}>{t('See its calls')}</Link>
      </div>
      <Loaded query={overTime}>
        {(traffic) => (
          <div className="columns">
            <Chart title={t('Calls')} kind="calls" {...{ traffic, onZoom }} />
            <Chart title={t('Latency')} kind="latency" {...{ traffic, onZoom }} />
          </div>
        )}
      </Loaded>
      <Loaded query={figures}>
        {({ versions, offered, chosen }) => (
          <>
            <Table<VersionStatistics>
              rows={versions}
              keyOf={({ version }) => String(version)}
              empty={<Empty title={t('No calls in this period')} />}
              columns={[
                {
                  name: t('Version'),
                  width: 80,
                  cell: ({ version }) => <Link href={calls({ version })}>v{version}</Link>,
                },
                { name: t('Calls'), width: 80, kind: 'number', cell: (row) => count(row.calls) },
                {
                  name: t('Success rate'),
                  width: 110,
                  kind: 'number',
                  cell: (row) => percent(row.successRate),
                },
                {
                  name: t('Right first time'),
                  width: 130,
                  kind: 'number',
                  cell: (row) => percent(row.argumentAccuracy),
                },
                { name: 'p50', width: 80, kind: 'number', cell: (row) => duration(row.p50Ms) },
                { name: 'p95', width: 80, kind: 'number', cell: (row) => duration(row.p95Ms) },
                {
                  name: t('Errors by cause'),
                  kind: 'wrap',
                  cell: ({ errors, version }) =>
                    errors.map(({ code, calls: n }) => (
                      <Link key={code} className="pair" href={calls({ version, errorCode: code })}>
                        {causeOf(code)} {count(n)}
                      </Link>
                    )),
                },
              ]}
            />
            {offered > 0 && (
              <p className="muted">
                {t('Agents were offered it in {offered} runs, and chose it in {chosen}.', {
                  offered,
                  chosen,
                })}
              </p>
            )}
            {versions
              .filter(({ version }) => version < (stable ?? 0))
              .map(({ version, callers }) => (
                <Section key={version} title={t('Who still used v{version}', { version })}>
                  <ul className="list">
                    {callers.map(({ principal, calls: n, lastAt }) => (
                      <li key={principal} className="row spread">
                        <Link href={calls({ version, principal })}>{principal}</Link>
                        <span className="muted">
                          {count(n)} · {when(lastAt)}
                        </span>
                      </li>
                    ))}
                  </ul>
                </Section>
              ))}
          </>
        )}
      </Loaded>
    </>
  );
}
