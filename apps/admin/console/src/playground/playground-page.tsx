import { useState, type ReactNode } from 'react';
import { Link, useParams } from 'wouter';
import type { PrincipalEntry, RoutedTool } from '#contracts';
import { shorten } from '#kernel';
import { signIn, withQuery } from '../api/client.js';
import { useAll, useAsk } from '../api/hooks.js';
import { may } from '../api/permissions.js';
import { t, type Phrase } from '../i18n/index.js';
import { Button } from '../ui/button.js';
import { Form, Select } from '../ui/form.js';
import { Page } from '../ui/page.js';
import { Empty, Failed } from '../ui/states.js';
import { Table } from '../ui/table.js';
import { CallTool } from './call-tool.js';
import { Chat } from './chat.js';

export default function PlaygroundPage(): ReactNode {
  const { tab } = useParams();
  return (
    <Page
      title={t('Playground')}
      beside={
        <span className="muted">
          {t('Calls are real, and are recorded as {name}.', { name: signIn.value?.session?.principal ?? '' })}
        </span>
      }
      tabs={[
        ['/playground', t('Routing')],
        ['/playground/call', t('Call a tool')],
        ['/playground/chat', t('Chat')],
      ]}
    >
      {tab === 'call' ? <CallTool /> : tab === 'chat' ? <Chat /> : <Routing />}
    </Page>
  );
}

const grounds: Readonly<Record<RoutedTool['reason'], Phrase>> = {
  pinned: 'Always offered',
  keyword: 'Keyword',
  text: 'Its text',
};

function Routing(): ReactNode {
  const principals = useAll<PrincipalEntry>(may('read') && '/api/principals').data ?? [];
  const [query, setQuery] = useState('');
  // No principal can be named * or ''.
  const [audience, setAudience] = useState(may('read') ? '*' : '');
  const route = useAsk<{ items: RoutedTool[] }>();
  const submit = (): void =>
    route.mutate(
      audience
        ? { path: '/api/route', body: { query, principal: audience === '*' ? undefined : audience } }
        : { path: '/api/playground/route', body: { query } },
    );
  return (
    <>
      <Form className="row" onSubmit={submit}>
        <input
          required
          className="grow"
          aria-label={t('Request')}
          placeholder={t('The kettle came broken, please refund it')}
          value={query}
          onChange={(event) => setQuery(event.target.value)}
        />
        {may('read') && (
          <Select
            label={t('Among the tools of')}
            value={audience}
            onChange={setAudience}
            choices={[
              ['*', t('All tools')],
              ['', t('My tools')],
              ...principals.slice(0, 1000).map(({ name }) => [name, t('Tools of {name}', { name })] as const),
            ]}
          />
        )}
        <Button submit kind="primary" busy={route.isPending}>
          {t('Route')}
        </Button>
      </Form>
      <Failed error={route.error} />
      {route.isIdle && (
        <Empty title={t('Type a request as a user would')}>
          {t('You will see the few tools that a model would be offered, and why.')}
        </Empty>
      )}
      {route.data && (
        <Table<RoutedTool>
          rows={route.data.items}
          keyOf={({ name }) => name}
          empty={
            <Empty title={t('No tool fits')}>
              {t('Routing matches words. Add keywords or examples to the tool that should have come.')}
            </Empty>
          }
          columns={[
            {
              name: t('Tool'),
              width: 230,
              cell: ({ name }) => (
                <Link href={withQuery('/playground/call', { tool: name })}>
                  <code>{name}</code>
                </Link>
              ),
            },
            {
              name: t('Score'),
              width: 170,
              cell: ({ score }) => (
                <span className="row">
                  <span className="meter short">
                    <i style={{ width: `${100 * score}%` }} />
                  </span>
                  {score.toFixed(2)}
                </span>
              ),
            },
            {
              name: t('Why'),
              cell: ({ reason, matched }) => (
                <>
                  <span className="muted">{t(grounds[reason])}</span> {matched.join(', ')}
                </>
              ),
            },
            {
              name: t('Description'),
              cell: ({ description }) => <span className="muted">{shorten(description, 200)}</span>,
            },
          ]}
        />
      )}
    </>
  );
}
