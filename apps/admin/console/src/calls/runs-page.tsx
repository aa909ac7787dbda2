import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { RunRecord, RunSummary } from '#contracts';
import { objectIn, objectsIn, textIn, type Json } from '#kernel';
import { withQuery } from '../api/client.js';
import { useGet, usePages } from '../api/hooks.js';
import { lockOf } from '../api/permissions.js';
import { count, duration, when } from '../i18n/format.js';
import { t } from '../i18n/index.js';
import { worded } from '../i18n/worded.js';
import { causeOf, word } from '../i18n/words.js';
import { Code, JsonView, pretty } from '../ui/code.js';
import { named, Select } from '../ui/form.js';
import { Badge, Facts, Page, Panel, Section, useUrlQuery } from '../ui/page.js';
import { Period } from '../ui/period.js';
import { Empty, Loaded } from '../ui/states.js';
import { PagedTable } from '../ui/table.js';
import { callTabs, Who } from './call-columns.js';

export default function RunsPage(): ReactNode {
  const [query, setQuery] = useUrlQuery();
  const { run: open, ...filters } = Object.fromEntries(query);
  const pages = usePages<RunSummary>(withQuery('/api/runs', filters), {
    refreshes: (runs) => runs.some(({ status }) => status === 'running'),
  });
  const onOpen = (run: string | undefined): void => setQuery({ run }, true);
  const statuses = named(['succeeded', 'failed', 'refused', 'cancelled', 'running'], word);
  return (
    <Page
      title={t('Calls')}
      tabs={callTabs()}
      panel={open && <RunPanel key={open} id={open} onClose={() => onOpen(undefined)} />}
    >
      <div className="row">
        <Select
          label={t('Status')}
          value={filters.status ?? ''}
          onChange={(status) => setQuery({ status })}
          choices={[['', t('Any status')], ...statuses]}
        />
        <Period />
        {filters.agent && (
          <button type="button" className="chip" onClick={() => setQuery({ agent: undefined })}>
            {filters.agent} ×
          </button>
        )}
      </div>
      <PagedTable
        {...{ pages, open, onOpen }}
        keyOf={({ id }) => id}
        empty={
          <Empty title={t('No runs')}>
            {t('Each conversation with an agent appears here, turn by turn.')}
          </Empty>
        }
        columns={[
          { name: t('Time'), width: 138, cell: ({ startedAt }) => when(startedAt) },
          { name: t('Who'), width: 200, kind: 'extra', cell: (run) => <Who {...run} /> },
          { name: t('Agent'), width: 130, cell: ({ agent }) => agent },
          { name: t('Tools chosen'), cell: ({ chosen }) => <code>{chosen.join(', ')}</code> },
          { name: t('Outcome'), width: 110, cell: ({ status }) => <Badge state={status} /> },
          {
            name: t('Tokens'),
            width: 90,
            kind: 'extra number',
            cell: ({ tokens }) => count(tokens.input + tokens.output),
          },
          {
            name: t('Took'),
            width: 76,
            kind: 'extra number',
            cell: ({ durationMs }) => duration(durationMs),
          },
        ]}
      />
    </Page>
  );
}

function Message({ message }: { message: Json }): ReactNode {
  const { role, content, tool_calls: calls } = objectIn(message);
  if (!role) return <JsonView value={message} />;
  const text = typeof content === 'string' ? content : content && pretty(content);
  const body = [
    text,
    ...objectsIn(calls).map(
      (call) => `${textIn(objectIn(call.function).name)} ${pretty(objectIn(call.function).arguments)}`,
    ),
  ]
    .filter(Boolean)
    .join('\n');
  return (
    <details open={role !== 'system' && role !== 'tool'}>
      <summary>{textIn(role)}</summary>
      <Code prose={!calls && role !== 'tool'} text={body} />
    </details>
  );
}

const Messages = ({ messages = [] }: { messages?: Json[] }): ReactNode =>
  messages.slice(-200).map((message, index) => <Message key={index} message={message} />);

function RunPanel({ id, onClose }: { id: string; onClose: () => void }): ReactNode {
  const record = useGet<RunRecord>(
    `/api/runs/${encodeURIComponent(id)}`,
    (run) => run?.status === 'running' && 2000,
  );
  return (
    <Panel title={record.data?.agent ?? t('Run')} onClose={onClose}>
      <Loaded query={record}>
        {(run) => (
          <>
            <Facts
              facts={[
                [t('Outcome'), <Badge key="status" state={run.status} />],
                [t('Error'), run.error && causeOf(run.error.code)],
                [t('Who'), <Who key="who" {...run} />],
                [
                  t('Calls'),
                  <Link key="calls" href={withQuery('/calls', { runId: id })}>
                    {id}
                  </Link>,
                ],
              ]}
            />
            <Section title={t('Input')}>
              {run.messages ? (
                <Messages messages={run.messages} />
              ) : (
                <p className="muted">{lockOf('payloads') ?? t('Not kept')}</p>
              )}
            </Section>
            {run.turns.map(({ offered, calls, faults, messages, model, modelMs, tokens }, index) => (
              <Section
                key={index}
                title={t('Turn {n}', { n: index + 1 })}
                actions={
                  <span className="muted">
                    {model} · {duration(modelMs)} · {tokens.input} → {tokens.output}
                  </span>
                }
              >
                <Facts
                  facts={[
                    [
                      t('Offered'),
                      offered.length > 0 && (
                        <span className="row">
                          {offered.map((name) => (
                            <code key={name} className="chip">
                              {name}
                            </code>
                          ))}
                        </span>
                      ),
                    ],
                    [
                      t('Chosen'),
                      calls.length > 0 && (
                        <span className="row">
                          {calls.map(({ tool, invocationId }, place) =>
                            invocationId ? (
                              <Link key={place} href={withQuery('/calls', { runId: id, call: invocationId })}>
                                {tool}
                              </Link>
                            ) : (
                              <span key={place}>{tool}</span>
                            ),
                          )}
                        </span>
                      ),
                    ],
                    [
                      t('Failures'),
                      faults
                        .map(
                          ({ upstream, cause, wording }) =>
                            `${upstream}: ${worded({ message: cause, wording })}`,
                        )
                        .join('; '),
                    ],
                  ]}
                />
                <Messages messages={messages} />
              </Section>
            ))}
          </>
        )}
      </Loaded>
    </Panel>
  );
}
