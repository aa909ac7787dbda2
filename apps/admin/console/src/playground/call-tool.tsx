import { useState, type ReactNode } from 'react';
import { Link } from 'wouter';
import type { Effect, Invocation, PlaygroundTool, ToolView } from '#contracts';
import { objectIn, problemsOf, writeJson, type JsonObject } from '#kernel';
import { newOnce, toolPath, withQuery } from '../api/client.js';
import { useAll, useAsk, useGet } from '../api/hooks.js';
import { may } from '../api/permissions.js';
import { remembered } from '../api/tab-memory.js';
import { isOpen } from '../calls/use-statuses.js';
import { DraftContext, useNewDraft } from '../ui/draft.js';
import { JsonField } from '../ui/fields.js';
import { duration } from '../i18n/format.js';
import { t } from '../i18n/index.js';
import { worded } from '../i18n/worded.js';
import { causeOf } from '../i18n/words.js';
import { useStore } from '../store.js';
import { openAction } from '../ui/action.js';
import { Button } from '../ui/button.js';
import { Code, JsonView, Result } from '../ui/code.js';
import { Form, Input, Labelled, Select } from '../ui/form.js';
import { Badge, Section, useUrlQuery } from '../ui/page.js';
import { Failed, Loaded, NotDone } from '../ui/states.js';
import { NotGranted } from './not-granted.js';
import { SchemaFields } from './schema-fields.js';

export function CallTool(): ReactNode {
  const [query, setQuery] = useUrlQuery();
  const [name, trial] = [query.get('tool') ?? '', query.get('trial') ?? ''];
  const mine = useAll<PlaygroundTool>('/api/playground/tools');
  const offered = mine.data?.find((tool) => tool.name === name);
  const view = useGet<ToolView>(may('change') && (offered ?? trial) ? `/api${toolPath(name)}` : false).data;
  const held =
    view?.versions.filter(
      ({ state, lostEdits }) => ['held', 'candidate', 'rolled_back'].includes(state) && !lostEdits,
    ) ?? [];
  const tried = held.find(({ version }) => String(version) === trial);
  const chosen = trial ? tried : offered;
  return (
    <Loaded query={mine}>
      {(tools) => (
        <>
          <div className="fields narrow">
            <Input
              label={t('Tool')}
              value={name}
              suggestions={tools.map((tool) => tool.name).filter((known) => offered ?? known.includes(name))}
              onChange={(tool) => setQuery({ tool, trial: undefined }, true)}
            />
            {held.length > 0 && (
              <Labelled label={t('Version')}>
                {(control) => (
                  <Select
                    {...control}
                    value={trial}
                    onChange={(version) => setQuery({ trial: version }, true)}
                    choices={[
                      ['', t('The one that I am served')],
                      ...held.map(
                        ({ version }) => [String(version), t('v{version}, as a trial', { version })] as const,
                      ),
                    ]}
                  />
                )}
              </Labelled>
            )}
          </div>
          {chosen ? (
            <Caller
              key={`${name} ${trial}`}
              name={name}
              trial={tried?.version}
              {...{ description: chosen.description, parameters: chosen.parameters, effect: chosen.effect }}
            />
          ) : tools.some((tool) => tool.name.includes(name)) ? (
            <div className="row">
              {tools
                .filter((tool) => tool.name.includes(name))
                .slice(0, 40)
                .map((tool) => (
                  <Button key={tool.name} onClick={() => setQuery({ tool: tool.name, trial: undefined })}>
                    <code>{tool.name}</code>
                  </Button>
                ))}
            </div>
          ) : (
            <NotGranted
              of="tools"
              title={name ? t('You may use no tool of this name') : t('Your roles grant no tool')}
            />
          )}
        </>
      )}
    </Loaded>
  );
}

interface CallerProps {
  readonly name: string;
  readonly trial?: number;
  readonly description: string;
  readonly parameters: JsonObject;
  readonly effect?: Effect;
}

function Caller({ name, trial, description, parameters, effect }: CallerProps): ReactNode {
  const call = useAsk<Invocation>();
  const [answered, setAnswered] = useState<{ invocation: Invocation; text: string }>();
  // It stays the same until an answer has come, so a double click or a lost answer makes one call.
  const onceStore = remembered(`once ${name}`, newOnce);
  const once = useStore(onceStore);
  const later = useGet<Invocation>(
    isOpen(answered?.invocation.status) && `/api/playground/invocations/${answered?.invocation.id}`,
    (known) => (!known || isOpen(known.status) ? 1000 : false),
  );
  const invocation = call.isPending || call.error ? undefined : (later.data ?? answered?.invocation);
  const draft = useNewDraft({}, problemsOf(invocation?.error));
  const [asJson, setAsJson] = useState(Object.keys(objectIn(parameters.properties)).length === 0);
  const request = {
    path: `/api/playground${toolPath(name)}/${trial ? 'trial' : 'invoke'}?once=${once}`,
    body: { arguments: draft.value, version: trial },
  };
  const [{ ifReadable }, text] = [draft, writeJson(draft.value)];
  const onDone = (answer: Invocation): void => {
    onceStore.set(newOnce());
    setAnswered({ invocation: answer, text });
  };
  const isRepeat =
    effect !== 'read' && answered?.text === text && invocation && invocation.status !== 'refused';
  const run = (): void => {
    if (call.isPending) return;
    if (isRepeat)
      openAction({
        name: t('Run it again'),
        question: t('Run {name} a second time?', { name }),
        request,
        onDone,
        children: <p>{t('You have just made this very call. It may change something again.')}</p>,
      });
    else call.mutate(request, { onSuccess: onDone });
  };
  return (
    <div className="columns">
      <DraftContext value={draft}>
        <Form className="stack" onSubmit={ifReadable(run)}>
          <Code prose text={description} />
          <div className="fields">
            {asJson ? <JsonField at={[]} label={t('Arguments')} /> : <SchemaFields schema={parameters} />}
          </div>
          <div className="row">
            <Button submit kind="primary" busy={call.isPending}>
              {trial ? t('Run the trial') : t('Run')}
            </Button>
            <Button kind="quiet" onClick={ifReadable(() => setAsJson(!asJson))}>
              {asJson ? t('Form') : 'JSON'}
            </Button>
          </div>
        </Form>
      </DraftContext>
      <div aria-live="polite">
        <NotDone error={call.error} />
        <Failed error={later.error} />
        {invocation && (
          <Section
            title={t('Outcome')}
            actions={
              may('calls') && (
                <Link href={withQuery('/calls', { call: invocation.id })}>{t('See its record')}</Link>
              )
            }
          >
            <p>
              <Badge state={invocation.status} /> {invocation.error && causeOf(invocation.error.code)}{' '}
              <span className="muted">
                {invocation.version && `v${invocation.version} · `}
                {duration(invocation.durationMs)}
              </span>
            </p>
            {[invocation.notice, invocation.error && worded(invocation.error)].map(
              (said) => said && <Code key={said} prose text={said} />,
            )}
            <Result {...invocation} />
            {invocation.error && invocation.steps && <JsonView value={invocation.steps} />}
          </Section>
        )}
      </div>
    </div>
  );
}
