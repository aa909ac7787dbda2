import { useEffect, useState, type ReactNode } from 'react';
import { Link } from 'wouter';
import { withQuery } from '../api/client.js';
import { useAll } from '../api/hooks.js';
import { may } from '../api/permissions.js';
import { remembered } from '../api/tab-memory.js';
import { KeyArguments } from '../calls/call-columns.js';
import { t } from '../i18n/index.js';
import { worded } from '../i18n/worded.js';
import { causeOf } from '../i18n/words.js';
import { useStore } from '../store.js';
import { Button } from '../ui/button.js';
import { Code } from '../ui/code.js';
import { Form, named, Select } from '../ui/form.js';
import { Badge } from '../ui/page.js';
import { Failed, Loaded, Loading } from '../ui/states.js';
import { ask, conversationWith, refresh, resume, stop, type Turn } from './conversation.js';
import { NotGranted } from './not-granted.js';

export function Chat(): ReactNode {
  const chosen = remembered('agent', () => '');
  const wanted = useStore(chosen);
  return (
    <Loaded query={useAll<{ name: string }>('/api/playground/agents')}>
      {(found) => {
        const agents = found.map(({ name }) => name);
        const agent = agents.includes(wanted) ? wanted : agents[0];
        return agent ? (
          <Conversation key={agent} agent={agent}>
            <Select
              label={t('Agent')}
              value={agent}
              choices={named(agents)}
              onChange={(name) => chosen.set(name)}
            />
          </Conversation>
        ) : (
          <NotGranted of="agents" title={t('Your roles grant no agent')} />
        );
      }}
    </Loaded>
  );
}

function Conversation({ agent, children }: { agent: string; children: ReactNode }): ReactNode {
  const conversation = conversationWith(agent);
  const turns = useStore(conversation);
  const unsent = remembered(`unsent ${agent}`, () => '');
  const typed = useStore(unsent);
  const [error, setError] = useState<Error>();
  const [stopped, setStopped] = useState<Turn>();
  useEffect(() => {
    resume(agent);
    const timer = setInterval(() => void refresh(agent), 2000);
    return () => clearInterval(timer);
  }, [agent]);
  const running = turns.find(({ answer }) => !answer);
  const submit = (): void => {
    if (running) return;
    unsent.set('');
    setError(undefined);
    ask(agent, typed).catch((failure: Error) => {
      unsent.set(unsent.value || typed);
      setError(failure);
    });
  };
  return (
    <div className="stack narrow">
      <div className="row spread">
        {children}
        {turns.length > 0 && !running && (
          <Button kind="quiet" onClick={() => conversation.set([])}>
            {t('Start over')}
          </Button>
        )}
      </div>
      <div className="stack" role="log">
        {turns.map(({ once, asked, answer }) => (
          <div key={once} className="stack tight">
            <p className="asked">{asked}</p>
            {answer ? <Answer {...answer} /> : <Loading />}
          </div>
        ))}
      </div>
      {running && (
        <div className="row center">
          <Button
            busy={stopped === running}
            onClick={() => {
              stop(running);
              setStopped(running);
            }}
          >
            {stopped === running ? t('Stopping…') : t('Stop')}
          </Button>
        </div>
      )}
      <Failed error={error} />
      <Form className="row" onSubmit={submit}>
        <input
          required
          className="grow"
          aria-label={t('Message')}
          placeholder={t('Where is order 202405180001?')}
          value={typed}
          onChange={(event) => unsent.set(event.target.value)}
        />
        <Button submit kind="primary" busy={Boolean(running)}>
          {t('Send')}
        </Button>
      </Form>
    </div>
  );
}

function Answer({ runId, text = '', error, invocations, lost }: NonNullable<Turn['answer']>): ReactNode {
  return (
    <>
      {invocations.map((call) => (
        <p key={call.id} className="clip">
          <Badge state={call.status} /> <code className="pair">{call.tool}</code>
          <KeyArguments value={call.arguments} />
        </p>
      ))}
      {lost === 'succeeded' ? (
        <p className="notice warn">{t('The agent answered, and the answer was lost on its way here.')}</p>
      ) : lost ? (
        <p className="notice warn">
          {invocations.length > 0
            ? t('It stopped without an answer, after making the calls above.')
            : t('It stopped without an answer, and made no call.')}
        </p>
      ) : error ? (
        <p className="notice bad">
          {!error.wording && `${causeOf(error.code)} · `}
          {worded(error)}
        </p>
      ) : (
        <Code prose text={text} />
      )}
      {may('calls') && <Link href={withQuery('/runs', { run: runId })}>{t('See each turn')}</Link>}
    </>
  );
}
