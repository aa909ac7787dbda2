import { useState, type ReactNode } from 'react';
import { Link } from 'wouter';
import type { Invocation, PlaygroundInvocation } from '#contracts';
import { objectIn, problemsOf, timeOfId, writeJson, type JsonObject } from '#kernel';
import { newOnce, toolPath, withQuery, type Request } from '../api/client.js';
import { useAsk, useGet } from '../api/hooks.js';
import { may } from '../api/permissions.js';
import { remembered } from '../api/tab-memory.js';
import { StepList } from '../calls/steps.js';
import { isOpen } from '../calls/use-statuses.js';
import { duration, when } from '../i18n/format.js';
import { t } from '../i18n/index.js';
import { worded } from '../i18n/worded.js';
import { causeOf } from '../i18n/words.js';
import { useStore } from '../store.js';
import { Action } from '../ui/action.js';
import { Button } from '../ui/button.js';
import { Code, Result } from '../ui/code.js';
import { DraftContext } from '../ui/draft.js';
import { JsonField } from '../ui/fields.js';
import { Form } from '../ui/form.js';
import { useKeptDraft } from '../ui/kept-draft.js';
import { Badge, Section } from '../ui/page.js';
import { Failed, NotDone } from '../ui/states.js';
import { SchemaFields } from './schema-fields.js';

interface CallerProps {
  readonly name: string;
  readonly trial?: number;
  readonly description: string;
  readonly parameters: JsonObject;
  readonly version: number;
}

type Answered = { readonly invocation: PlaygroundInvocation; readonly body: unknown } | undefined;

export function Caller({ name, trial, description, parameters, version }: CallerProps): ReactNode {
  const call = useAsk<PlaygroundInvocation>();
  // A result is not written to the browser's storage.
  const answers = remembered<Answered>(
    `answer ${name} ${trial}`,
    () => undefined,
    () => undefined,
  );
  // The first lasts as long as the tab, so the same call runs once. The second, for running it again, lasts until that has answered.
  const onces = remembered('once', () => ({ first: newOnce(), again: newOnce() }));
  const [answered, { first, again }] = [useStore(answers), useStore(onces)];
  // By the id of a call: that of the latest time that it was run again.
  const reruns = remembered<Record<string, string>>('reruns', () => ({}));
  const made = answered?.invocation;
  const rerun = made?.repeat && reruns.value[made.id];
  const later = useGet<Invocation>(
    (rerun ?? isOpen(made?.status)) && `/api/playground/invocations/${rerun ?? made?.id}`,
    (known) => (!known || isOpen(known.status) ? 1000 : false),
  );
  const invocation = call.isPending || call.error ? undefined : (later.data ?? (rerun ? undefined : made));
  const hasSecret = /"writeOnly":true|"format":"password"/.test(writeJson(parameters));
  const draft = useKeptDraft(`call ${name} ${version}`, {}, problemsOf(invocation?.error), hasSecret);
  const [asJson, setAsJson] = useState(
    Object.keys(objectIn(parameters.properties)).length === 0 || '' in draft.unreadable,
  );
  const body = { arguments: draft.value, version: trial };
  const requestWith = (once: string): Request => ({
    path: withQuery(`/api/playground${toolPath(name)}/${trial ? 'trial' : 'invoke'}`, { once }),
    body,
  });
  const run = (): void => {
    if (!call.isPending)
      call.mutate(requestWith(first), { onSuccess: (answer) => answers.set({ invocation: answer, body }) });
  };
  return (
    <div className="columns">
      <DraftContext value={draft}>
        <Form className="stack" onSubmit={draft.ifReadable(run)}>
          <Code prose text={description} />
          <div className="fields">
            {asJson ? <JsonField at={[]} label={t('Arguments')} /> : <SchemaFields schema={parameters} />}
          </div>
          <div className="row">
            <Button submit kind="primary" busy={call.isPending}>
              {trial ? t('Run the trial') : t('Run')}
            </Button>
            <Button kind="quiet" onClick={draft.ifReadable(() => setAsJson(!asJson))}>
              {asJson ? t('Form') : 'JSON'}
            </Button>
          </div>
        </Form>
      </DraftContext>
      <div className="stack tight" aria-live="polite">
        <NotDone error={call.error} />
        <Failed error={later.error} />
        {invocation && answered && made?.repeat && (
          <div className="notice warn">
            <p>
              {t('You made this very call at {time}, so it did not run again.', {
                time: when(timeOfId(invocation.id).toISOString()),
              })}
            </p>
            <Action<PlaygroundInvocation>
              name={t('Run it again')}
              question={t('Run {name} once more?', { name })}
              request={requestWith(again)}
              locked={
                writeJson(answered.body) !== writeJson(body) && t('The arguments have changed. Press Run.')
              }
              onDone={(answer) => {
                if (answer.status !== 'refused') reruns.set({ ...reruns.value, [made.id]: answer.id });
                onces.set({ first, again: newOnce() });
                answers.set({ ...answered, invocation: { ...answer, repeat: undefined } });
              }}
            />
          </div>
        )}
        {invocation && <Outcome invocation={invocation} />}
      </div>
    </div>
  );
}

function Outcome({ invocation }: { invocation: Invocation }): ReactNode {
  const { id, status, error, version, durationMs, notice, steps } = invocation;
  // The only notice that a queued call has.
  const said = status === 'queued' && notice ? t('One of its steps waits for approval.') : notice;
  return (
    <Section
      title={t('Outcome')}
      actions={may('calls') && <Link href={withQuery('/calls', { call: id })}>{t('See its record')}</Link>}
    >
      <p>
        <Badge state={status} /> {error && causeOf(error.code)}{' '}
        <span className="muted">
          {version && `v${version} · `}
          {duration(durationMs)}
        </span>
      </p>
      {error && steps && <StepList parentId={id} steps={steps} />}
      {[said, error && worded(error)].map((text) => text && <Code key={text} prose text={text} />)}
      <Result {...invocation} />
    </Section>
  );
}
