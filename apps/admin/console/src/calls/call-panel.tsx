import { useState, type ReactNode } from 'react';
import { Link } from 'wouter';
import type { InvocationRecord } from '#contracts';
import { foldCase } from '#kernel';
import { signIn, toolPath, withQuery } from '../api/client.js';
import { useGet } from '../api/hooks.js';
import { lockOf } from '../api/permissions.js';
import { t } from '../i18n/index.js';
import { word } from '../i18n/words.js';
import { Button } from '../ui/button.js';
import { Code, JsonView, Result, visible } from '../ui/code.js';
import { Action } from '../ui/dialog.js';
import { Input } from '../ui/form.js';
import { Badge, Facts, Panel, Section } from '../ui/page.js';
import { Loaded } from '../ui/states.js';
import { Verify } from './seals.js';
import { Timeline } from './timeline.js';

const callLink = (filters: Record<string, string>, text: string): ReactNode => (
  <Link href={withQuery('/calls', filters)}>{visible(text)}</Link>
);

export function Decide({ call }: { call: InvocationRecord }): ReactNode {
  const [reason, setReason] = useState('');
  const me = signIn.value?.session?.principal ?? '';
  const isOwn = me === call.principal || foldCase(me.replace(/^sso:/, '')) === foldCase(call.endUser ?? '');
  const locked = isOwn && t('Nobody decides a call that they made, or that was made for them');
  const action = (
    decision: string,
    name: string,
    question: string,
    kind: 'primary' | 'danger',
  ): ReactNode => (
    <Action
      {...{ name, question, kind, locked }}
      needs="decide"
      request={{ path: `/api/invocations/${call.id}/${decision}`, body: { reason: reason || undefined } }}
    >
      {call.arguments !== undefined && <JsonView value={call.arguments} />}
      <Input label={t('Reason (optional)')} value={reason} onChange={setReason} />
    </Action>
  );
  return (
    <div className="row">
      {action('approve', t('Approve'), t('Let this call of {tool} run?', { tool: call.tool }), 'primary')}
      {action('reject', t('Reject'), t('Reject this call of {tool}?', { tool: call.tool }), 'danger')}
    </div>
  );
}

export function CallPanel({ id, onClose }: { id: string; onClose: () => void }): ReactNode {
  const record = useGet<InvocationRecord>(`/api/invocations/${encodeURIComponent(id)}`);
  return (
    <Panel title={visible(record.data?.tool ?? '') || t('Call')} onClose={onClose}>
      <Loaded query={record}>{(call) => <CallDetails call={call} />}</Loaded>
    </Panel>
  );
}

function CallDetails({ call }: { call: InvocationRecord }): ReactNode {
  const { id, tool, principal, endUser, runId, parentId, error, steps } = call;
  const marks = (['cached', 'degraded', 'truncated', 'erased'] as const).filter((mark) => call[mark]);
  const hidden = call.erased ? t('An owner erased this call’s payloads.') : lockOf('payloads');
  const given = call.arguments ?? call.unparsedArguments;
  const wasDenied =
    ['not_granted', 'denied_by_rule', 'no_allow_matched'].includes(call.reason) &&
    !principal.startsWith('sso:');
  return (
    <>
      <div className="row">
        {[call.status, ...marks, ...(call.protocol === 'trial' ? ['trial'] : [])].map((state) => (
          <Badge key={state} state={state} />
        ))}
      </div>
      {call.status === 'awaiting_approval' && <Decide call={call} />}
      <Facts
        facts={[
          [t('Principal'), callLink({ principal }, principal)],
          [t('End user'), endUser && callLink({ endUser }, endUser)],
          [
            t('Tool'),
            call.version && (
              <>
                <Link href={toolPath(tool)}>{tool}</Link>{' '}
                <span className="muted">{word(call.effect ?? '')}</span>
              </>
            ),
          ],
          [t('Run'), runId && <Link href={withQuery('/runs', { run: runId })}>{runId}</Link>],
          [t('Step'), parentId && callLink({ parentId, call: parentId }, call.step ?? parentId)],
          ['ID', <code key="id">{id}</code>],
          [t('Trace'), <code key="trace">{call.traceId}</code>],
        ]}
      />
      <Section
        title={t('Timeline')}
        actions={
          wasDenied && (
            <Button href={withQuery('/access/explain', { call: id })}>{t('Why was this denied?')}</Button>
          )
        }
      >
        <Timeline call={call} />
      </Section>
      {steps && (
        <Section title={t('Steps')}>
          <ul className="list">
            {steps.map((step) => (
              <li key={step.id} className="row spread">
                <span>
                  {step.invocationId ? callLink({ parentId: id, call: step.invocationId }, step.id) : step.id}{' '}
                  <code className="muted">{step.tool}</code>
                </span>
                <Badge state={step.status} />
              </li>
            ))}
          </ul>
        </Section>
      )}
      <Section title={t('Arguments')}>
        {given === undefined ? <p className="muted">{hidden}</p> : <JsonView value={given} />}
      </Section>
      {error && (
        <Section title={t('Error')}>
          <Code prose text={error.message} />
          {error.details !== undefined && <JsonView value={error.details} />}
        </Section>
      )}
      {(call.status === 'succeeded' || call.content) && (
        <Section title={t('Result')}>
          {call.result === undefined && !call.content ? (
            <p className="muted">{hidden}</p>
          ) : (
            <Result {...call} />
          )}
          {call.storedCut && <JsonView value={{ storedCut: call.storedCut }} />}
        </Section>
      )}
      <Verify id={id} />
    </>
  );
}
