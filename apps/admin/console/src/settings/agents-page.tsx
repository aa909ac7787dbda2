import type { ReactNode } from 'react';
import type { AgentEntry } from '#contracts';
import { shorten } from '#kernel';
import { withQuery } from '../api/client.js';
import { usePages } from '../api/hooks.js';
import { t } from '../i18n/index.js';
import { Button } from '../ui/button.js';
import { EntryActions } from '../ui/entry-actions.js';
import { Page } from '../ui/page.js';
import { Empty } from '../ui/states.js';
import { PagedTable } from '../ui/table.js';

export default function AgentsPage(): ReactNode {
  return (
    <Page
      title={t('Agents')}
      actions={
        <Button needs="change" kind="primary" href="/edit/agents">
          {t('New agent')}
        </Button>
      }
    >
      <PagedTable
        pages={usePages<AgentEntry>('/api/agents', { refreshes: true })}
        keyOf={({ name }) => name}
        empty={
          <Empty title={t('No agents yet')}>
            {t(
              'An agent is a model with instructions. Any OpenAI client can talk to it, and the gateway runs its tools.',
            )}
          </Empty>
        }
        columns={[
          { name: t('Name'), width: 170, cell: ({ name }) => <strong>{name}</strong> },
          {
            name: t('Model'),
            width: 250,
            cell: ({ upstream, model }) => (
              <>
                {model} <span className="muted">· {upstream}</span>
              </>
            ),
          },
          {
            name: t('Instructions'),
            cell: ({ instructions }) => <span className="muted">{shorten(instructions, 300)}</span>,
          },
          {
            name: t('Actions'),
            width: 270,
            kind: 'actions',
            cell: (agent) => (
              <EntryActions section="agents" entry={agent}>
                <Button href={withQuery('/runs', { agent: agent.name })}>{t('Its runs')}</Button>
              </EntryActions>
            ),
          },
        ]}
      />
    </Page>
  );
}
