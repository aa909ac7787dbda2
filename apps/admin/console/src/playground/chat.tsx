import { useState, type ReactNode } from 'react';
import { Link } from 'wouter';
import type { PlaygroundChat } from '#contracts';
import { withQuery } from '../api/client.js';
import { useAll, useAsk } from '../api/hooks.js';
import { may } from '../api/permissions.js';
import { KeyArguments } from '../calls/call-columns.js';
import { t } from '../i18n/index.js';
import { Button } from '../ui/button.js';
import { Code } from '../ui/code.js';
import { Form, named, Select } from '../ui/form.js';
import { Badge } from '../ui/page.js';
import { Failed, Loaded, Loading } from '../ui/states.js';
import { NotGranted } from './call-tool.js';

export function Chat(): ReactNode {
  return (
    <Loaded query={useAll<{ name: string }>('/api/playground/agents')}>
      {(agents) =>
        agents.length > 0 ? (
          <Conversation agents={agents.map(({ name }) => name)} />
        ) : (
          <NotGranted title={t('Your roles grant no agent')} />
        )
      }
    </Loaded>
  );
}

function Conversation({ agents }: { agents: readonly string[] }): ReactNode {
  const [agent, setAgent] = useState(agents[0] ?? '');
  const [turns, setTurns] = useState<readonly (PlaygroundChat & { asked: string })[]>([]);
  const [typed, setTyped] = useState('');
  const chat = useAsk<PlaygroundChat>();
  const submit = (): void => {
    const earlier = turns.flatMap(({ asked, text }) =>
      text
        ? [
            { role: 'user', content: asked },
            { role: 'assistant', content: text },
          ]
        : [],
    );
    const onSuccess = (answer: PlaygroundChat): void => {
      setTurns([...turns, { ...answer, asked: typed }]);
      setTyped('');
    };
    if (!chat.isPending)
      chat.mutate(
        {
          path: '/api/playground/chat',
          body: { agent, messages: [...earlier, { role: 'user', content: typed }] },
        },
        { onSuccess },
      );
  };
  return (
    <div className="stack narrow">
      <div className="row spread">
        <Select label={t('Agent')} value={agent} choices={named(agents)} onChange={setAgent} />
        {turns.length > 0 && (
          <Button kind="quiet" onClick={() => setTurns([])}>
            {t('Start over')}
          </Button>
        )}
      </div>
      <div className="stack" role="log">
        {turns.map(({ runId, asked, text, error, invocations }) => (
          <div key={runId} className="stack tight">
            <p className="asked">{asked}</p>
            {invocations.map((call) => (
              <p key={call.id} className="clip">
                <Badge state={call.status} /> <code className="pair">{call.tool}</code>
                <KeyArguments value={call.arguments} />
              </p>
            ))}
            {error ? <p className="notice bad">{error.message}</p> : <Code prose text={text ?? ''} />}
            {may('calls') && <Link href={withQuery('/runs', { run: runId })}>{t('See each turn')}</Link>}
          </div>
        ))}
      </div>
      {chat.isPending && <Loading />}
      <Failed error={chat.error} />
      <Form className="row" onSubmit={submit}>
        <input
          required
          className="grow"
          readOnly={chat.isPending}
          aria-label={t('Message')}
          placeholder={t('Where is order 202405180001?')}
          value={typed}
          onChange={(event) => setTyped(event.target.value)}
        />
        <Button submit kind="primary" busy={chat.isPending}>
          {t('Send')}
        </Button>
      </Form>
    </div>
  );
}
