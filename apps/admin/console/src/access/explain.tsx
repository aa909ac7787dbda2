import { useEffect, type ReactNode } from 'react';
import { Link } from 'wouter';
import type { Explanation, InvocationRecord, PrincipalEntry, RecordExplanation } from '#contracts';
import { textIn, writeJson, type JsonObject } from '#kernel';
import { problemsIn, toolPath } from '../api/client.js';
import { useAll, useAsk, useGet } from '../api/hooks.js';
import { DraftContext, useNewDraft } from '../ui/draft.js';
import { JsonField, TextField, useNames } from '../ui/fields.js';
import { t } from '../i18n/index.js';
import { worded } from '../i18n/worded.js';
import { reasons } from '../i18n/words.js';
import { Button } from '../ui/button.js';
import { Code } from '../ui/code.js';
import { Form } from '../ui/form.js';
import { Badge, Facts, Section, useUrlQuery } from '../ui/page.js';
import { RuleText } from '../ui/rule.js';
import { Empty, Failed, Loaded } from '../ui/states.js';
import { ExplainedCall } from './explain-call.js';

export function Explain(): ReactNode {
  const id = useUrlQuery()[0].get('call');
  const path = id !== null && `/api/invocations/${encodeURIComponent(id)}`;
  const [record, explained] = [
    useGet<InvocationRecord>(path),
    useGet<RecordExplanation>(path && `${path}/explanation`),
  ];
  if (id === null) return <Question asked={{}} />;
  return (
    <Loaded query={record}>
      {(call) => (
        <Loaded query={explained}>
          {(explanation) => (
            <>
              <ExplainedCall {...{ call, explanation }} />
              <Question key={id} asked={questionOf(call, explanation)} />
            </>
          )}
        </Loaded>
      )}
    </Loaded>
  );
}

function questionOf(
  { principal, tool, endUser, pin, arguments: args }: InvocationRecord,
  { claims }: RecordExplanation,
): JsonObject {
  const subject = /^sso:(.*)/s.exec(principal)?.[1];
  return {
    tool,
    ...(subject === undefined
      ? { principal, ...(endUser && { endUser }) }
      : claims && { claims: { ...claims, sub: subject } }),
    ...(pin && { version: pin }),
    ...(args !== undefined && { arguments: args }),
  };
}

function Question({ asked }: { asked: JsonObject }): ReactNode {
  const principals = useAll<PrincipalEntry>('/api/principals').data?.map(({ name }) => name);
  const explain = useAsk<Explanation>();
  const draft = useNewDraft(asked, problemsIn(explain.error));
  const tools = useNames('tools', textIn(draft.value.tool));
  // The mask would be taken for the value, and the answer be that of another call.
  const isMasked = writeJson(draft.value.arguments ?? null).includes('[masked]');
  const submit = draft.ifReadable(
    () => isMasked || explain.mutate({ path: '/api/explain', body: draft.value }),
  );
  // Once, where the page was opened for a recorded call. Without its arguments, that would be another question.
  useEffect(() => (asked.arguments && (asked.principal ?? asked.claims) ? submit() : undefined), []);
  const answer = explain.variables?.body === draft.value ? explain.data : undefined;
  return (
    <div className="columns">
      <DraftContext value={draft}>
        <Form className="stack" onSubmit={submit}>
          <div className="fields">
            <TextField at="principal" label={t('Principal')} suggestions={principals} />
            <TextField at="tool" label={t('Tool')} suggestions={tools} />
            {!draft.value.principal || draft.value.claims ? (
              <JsonField at="claims" label={t('Or the claims of an SSO token')} />
            ) : null}
            <JsonField
              at="arguments"
              label={t('Arguments')}
              hint={t('Leave it empty to ask whether the tool may be used at all.')}
            />
          </div>
          <Failed error={explain.error} />
          <div>
            <Button
              submit
              locked={isMasked && t('Type the real value in place of [masked] first')}
              kind="primary"
              busy={explain.isPending}
            >
              {t('Explain')}
            </Button>
          </div>
        </Form>
      </DraftContext>
      <div aria-live="polite">
        {!answer && (
          <Empty title={t('How would a call be decided?')}>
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
            {answer.decision === 'allow' && !draft.value.arguments && (
              <p className="muted">
                {t('That is for the tool as a whole. With arguments, a call may still be held or denied.')}
              </p>
            )}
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
                <Code prose text={worded(answer.refusal)} />
              </>
            )}
          </Section>
        )}
      </div>
    </div>
  );
}
