import { useState, type ReactNode } from 'react';
import { Link } from 'wouter';
import type { Invocation, OfferedTool, ToolView } from '#contracts';
import { objectIn, problemsOf, type JsonObject } from '#kernel';
import { signIn, toolPath, withQuery } from '../api/client.js';
import { useAll, useAsk, useGet } from '../api/hooks.js';
import { may } from '../api/permissions.js';
import { DraftContext, useNewDraft } from '../editing/draft.js';
import { JsonField } from '../editing/fields.js';
import { duration } from '../i18n/format.js';
import { t } from '../i18n/index.js';
import { Button } from '../ui/button.js';
import { Code, JsonView, Result } from '../ui/code.js';
import { Form, Input, Labelled, Select } from '../ui/form.js';
import { Badge, Section, useUrlQuery } from '../ui/page.js';
import { Empty, Failed, Loaded } from '../ui/states.js';
import { SchemaFields } from './schema-fields.js';

/** The built-in roles grant no tool and no agent, which surprises an owner. */
export function NotGranted({ title }: { title: string }): ReactNode {
  const me = signIn.value?.session?.principal ?? '';
  return (
    <Empty title={title}>
      {t('The playground runs as you, so one of your roles must allow it.')}
      <Button needs="change" href={me.startsWith('sso:') ? '/access/sign-in' : `/edit/principals/${me}`}>
        {t('Change my roles')}
      </Button>
    </Empty>
  );
}

export function CallTool(): ReactNode {
  const [query, setQuery] = useUrlQuery();
  const [name, trial] = [query.get('tool') ?? '', query.get('trial') ?? ''];
  const mine = useAll<OfferedTool>('/api/playground/tools');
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
              {...{ description: chosen.description, parameters: chosen.parameters }}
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
}

const isOpen = (invocation: Invocation | undefined): boolean =>
  ['queued', 'running', 'awaiting_approval'].includes(invocation?.status ?? '');

function Caller({ name, trial, description, parameters }: CallerProps): ReactNode {
  const call = useAsk<Invocation>();
  const later = useGet<Invocation>(
    isOpen(call.data) && `/api/playground/invocations/${call.data?.id}`,
    (known) => (!known || isOpen(known) ? 1000 : false),
  );
  const invocation = later.data ?? call.data;
  const draft = useNewDraft({}, problemsOf(invocation?.error));
  const [asJson, setAsJson] = useState(Object.keys(objectIn(parameters.properties)).length === 0);
  const request = {
    path: `/api/playground${toolPath(name)}/${trial ? 'trial' : 'invoke'}`,
    body: { arguments: draft.value, version: trial },
  };
  const { ifReadable } = draft;
  return (
    <div className="columns">
      <DraftContext value={draft}>
        <Form className="stack" onSubmit={ifReadable(() => call.mutate(request))}>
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
        <Failed error={call.error ?? later.error} />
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
              <Badge state={invocation.status} />{' '}
              <span className="muted">
                {invocation.version && `v${invocation.version} · `}
                {duration(invocation.durationMs)}
              </span>
            </p>
            {[invocation.notice, invocation.error?.message].map(
              (text) => text && <Code key={text} prose text={text} />,
            )}
            <Result {...invocation} />
            {invocation.error && invocation.steps && <JsonView value={invocation.steps} />}
          </Section>
        )}
      </div>
    </div>
  );
}
