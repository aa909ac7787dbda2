import { useEffect, type ReactNode } from 'react';
import { Link } from 'wouter';
import type { Explanation, InvocationRecord, PrincipalEntry } from '#contracts';
import { textIn, type JsonObject } from '#kernel';
import { problemsIn, toolPath } from '../api/client.js';
import { useAll, useAsk, useGet } from '../api/hooks.js';
import { DraftContext, useNewDraft } from '../editing/draft.js';
import { JsonField, TextField } from '../editing/fields.js';
import { t } from '../i18n/index.js';
import { reasons } from '../i18n/words.js';
import { Button } from '../ui/button.js';
import { Code } from '../ui/code.js';
import { Form } from '../ui/form.js';
import { Badge, Facts, Section, useUrlQuery } from '../ui/page.js';
import { RuleText } from '../ui/rule.js';
import { Empty, Failed, Loaded } from '../ui/states.js';

export function Explain(): ReactNode {
  const id = useUrlQuery()[0].get('call');
  const call = useGet<InvocationRecord>(id !== null && `/api/invocations/${encodeURIComponent(id)}`);
  if (id === null) return <Question asked={{}} />;
  return (
    <Loaded query={call}>
      {({ principal, tool, endUser, arguments: args, reason, rule }) => (
        <>
          <div className="card stack tight narrow">
            <p>
              <strong>{t('At the time:')}</strong> {t(reasons[reason])}
            </p>
            {rule && <RuleText rule={rule} />}
            {args === undefined && (
              <p className="muted">
                {t('You cannot read its arguments. Type some to see how they are decided now.')}
              </p>
            )}
          </div>
          <Question
            asked={{
              principal,
              tool,
              ...(endUser && { endUser }),
              ...(args !== undefined && { arguments: args }),
            }}
          />
        </>
      )}
    </Loaded>
  );
}

function Question({ asked }: { asked: JsonObject }): ReactNode {
  const principals = useAll<PrincipalEntry>('/api/principals').data?.map(({ name }) => name);
  const explain = useAsk<Explanation>();
  const draft = useNewDraft(asked, problemsIn(explain.error));
  const submit = draft.ifReadable(() => explain.mutate({ path: '/api/explain', body: draft.value }));
  // Once, where the page was opened for a recorded call. Without its arguments, that would be another question.
  useEffect(() => (asked.arguments ? submit() : undefined), []);
  const answer = explain.data;
  return (
    <div className="columns">
      <DraftContext value={draft}>
        <Form className="stack" onSubmit={submit}>
          <div className="fields">
            <TextField at="principal" label={t('Principal')} suggestions={principals} />
            <TextField at="tool" label={t('Tool')} />
            <JsonField
              at="arguments"
              label={t('Arguments')}
              hint={t('Leave it empty to ask whether the tool may be used at all.')}
            />
          </div>
          <Failed error={explain.error} />
          <div>
            <Button submit kind="primary" busy={explain.isPending}>
              {t('Explain')}
            </Button>
          </div>
        </Form>
      </DraftContext>
      <div aria-live="polite">
        {!answer && (
          <Empty title={t('Why was a call denied?')}>
            {t('This decides it as the gateway would now, and runs nothing.')}
          </Empty>
        )}
        {answer && (
          <Section
            title={t('Decision')}
            actions={
              answer.reason !== 'no_such_tool' && (
                <Link href={`${toolPath(textIn(draft.value.tool))}/access`}>{t('Who can call it')}</Link>
              )
            }
          >
            <p>
              <Badge state={answer.decision} /> {t(reasons[answer.reason])}
            </p>
            <Facts
              facts={[
                [t('Rule'), answer.rule && <RuleText rule={answer.rule} />],
                [t('Roles'), answer.roles.join(', ') || t('No roles')],
                [t('Version'), answer.version],
                [t('Arguments repaired'), answer.repairs.map(({ path, kind }) => path ?? kind).join(', ')],
              ]}
            />
            {answer.refusal && (
              <>
                <p className="muted">{t('The caller is told:')}</p>
                <Code prose text={answer.refusal.message} />
              </>
            )}
          </Section>
        )}
      </div>
    </div>
  );
}
