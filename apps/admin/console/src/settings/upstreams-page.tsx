import type { ReactNode } from 'react';
import type { Attention, Handshake, UpstreamView } from '#contracts';
import { withQuery } from '../api/client.js';
import { useGet, usePages } from '../api/hooks.js';
import { none, when } from '../i18n/format.js';
import { t } from '../i18n/index.js';
import { worded } from '../i18n/worded.js';
import { outageState, outageText } from '../overview/attention.js';
import { Button } from '../ui/button.js';
import { Action } from '../ui/action.js';
import { EntryActions } from '../ui/entry-actions.js';
import { Badge, Page } from '../ui/page.js';
import { Empty } from '../ui/states.js';
import { PagedTable } from '../ui/table.js';
import { toast } from '../ui/toast.js';

export default function UpstreamsPage(): ReactNode {
  const down = useGet<Attention>('/api/attention', 10_000).data?.down ?? [];
  const health = ({ name, check }: UpstreamView): ReactNode => {
    const outage = down.find(({ upstream }) => upstream === name);
    return outage ? (
      <>
        <Badge state={outageState(outage)} /> {outageText(outage)}
      </>
    ) : (
      <span className="muted">{check ? t('Tools listed {time}', { time: when(check.at) }) : none}</span>
    );
  };
  return (
    <Page
      title={t('Upstreams')}
      actions={
        <Button needs="change" kind="primary" href="/edit/upstreams">
          {t('New upstream')}
        </Button>
      }
    >
      <PagedTable
        pages={usePages<UpstreamView>('/api/upstreams', { refreshes: true })}
        keyOf={({ name }) => name}
        empty={
          <Empty title={t('No upstreams yet')}>
            {t('The internal service or MCP server that does the work.')}
          </Empty>
        }
        columns={[
          {
            name: t('Name'),
            width: 170,
            kind: 'wrap',
            cell: ({ name, kind }) => (
              <>
                <strong>{name}</strong>
                <p className="muted">{kind}</p>
              </>
            ),
          },
          {
            name: 'URL',
            kind: 'wrap',
            cell: ({ url, headerNames, queryNames = [], oauth, tls, proxy }) => (
              <>
                <code>{url}</code>
                <p className="muted">
                  {[
                    ...headerNames,
                    ...queryNames.map((name) => `?${name}`),
                    oauth && 'OAuth',
                    tls?.cert && 'mTLS',
                    proxy && t('through {proxy}', { proxy }),
                  ]
                    .filter(Boolean)
                    .join(', ')}
                </p>
              </>
            ),
          },
          { name: t('State'), kind: 'wrap', cell: health },
          {
            name: t('Actions'),
            width: 330,
            kind: 'actions',
            cell: (upstream) => (
              <EntryActions section="upstreams" entry={upstream} warning={t('Its credentials are deleted.')}>
                <Action<Partial<Handshake>>
                  needs="change"
                  name={t('Check')}
                  request={{ path: `/api/upstreams/${upstream.name}/check`, body: {} }}
                  onDone={({ message, wording }) =>
                    toast(message ? worded({ message, wording }) : t('Done: {name}', { name: t('Check') }))
                  }
                />
                {upstream.kind !== 'model' && (
                  <Button needs="change" href={withQuery('/import', { upstream: upstream.name })}>
                    {t('Import')}
                  </Button>
                )}
              </EntryActions>
            ),
          },
        ]}
      />
    </Page>
  );
}
