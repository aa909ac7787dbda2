import { useEffect, type ReactNode } from 'react';
import { Link } from 'wouter';
import type { InvocationRecord } from '#contracts';
import { toolPath, withQuery } from '../api/client.js';
import { useGet } from '../api/hooks.js';
import { lockOf } from '../api/permissions.js';
import { t } from '../i18n/index.js';
import { causeOf, word } from '../i18n/words.js';
import { Button } from '../ui/button.js';
import { Code, JsonView, Result, visible } from '../ui/code.js';
import { Badge, Facts, Panel, Section } from '../ui/page.js';
import { Loaded } from '../ui/states.js';
import { Decide } from './decide.js';
import { Verify } from './seals.js';
import { Timeline } from './timeline.js';
import { useStatuses } from './use-statuses.js';

const callLink = (filters: Record<string, string>, text: string): ReactNode => (
  <Link href={withQuery('/calls', filters)}>{visible(text)}</Link>
);

export function CallPanel({ id, onClose }: { id: string; onClose: () => void }): ReactNode {
  const record = useGet<InvocationRecord>(`/api/invocations/${encodeURIComponent(id)}`);
  const [{ status } = {}] = useStatuses(record.data ? [record.data] : []);
  useEffect(() => void (status !== record.data?.status && record.refetch()), [status]);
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
  const wasDenied = ['not_granted', 'denied_by_rule', 'no_allow_matched'].includes(call.reason);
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
          <p>{causeOf(error.code)}</p>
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
