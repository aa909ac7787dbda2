import { useEffect, type ReactNode } from 'react';
import { Link } from 'wouter';
import type { InvocationRecord } from '#contracts';
import { toolPath, withQuery } from '../api/client.js';
import { queries, useGet } from '../api/hooks.js';
import { lockOf } from '../api/permissions.js';
import { t } from '../i18n/index.js';
import { causeOf, word } from '../i18n/words.js';
import { Button } from '../ui/button.js';
import { Code, JsonView, Result, visible } from '../ui/code.js';
import { Badge, Facts, Panel, Section } from '../ui/page.js';
import { Loaded } from '../ui/states.js';
import { Decide } from './decide.js';
import { Verify } from './seals.js';
import { StepList, useSteps, type Step } from './steps.js';
import { Timeline } from './timeline.js';
import { isOpen, useStatuses } from './use-statuses.js';

const callLink = (filters: Record<string, string>, text: string): ReactNode => (
  <Link href={withQuery('/calls', filters)}>{visible(text)}</Link>
);

export function CallPanel({ id, onClose }: { id: string; onClose: () => void }): ReactNode {
  const record = useGet<InvocationRecord>(`/api/invocations/${encodeURIComponent(id)}`);
  const [{ status, blocked } = {}] = useStatuses(record.data ? [record.data] : []);
  const { steps } = useSteps(record.data && !record.data.steps ? id : null, isOpen(status));
  // The record is read again only when it has moved, since each reading of it is recorded.
  const progress = [status, ...steps.map((step) => step.status)].join();
  useEffect(() => {
    if (isOpen(record.data?.status) && (steps.length > 0 || status !== record.data?.status))
      void queries.invalidateQueries({
        predicate: ({ queryKey }) => String(queryKey[0]).startsWith(`/api/invocations/${id}`),
      });
  }, [progress]);
  return (
    <Panel title={visible(record.data?.tool ?? '') || t('Call')} onClose={onClose}>
      <Loaded query={record}>
        {(call) => (
          <CallDetails call={{ ...call, ...(blocked && { blocked }) }} steps={call.steps ?? steps} />
        )}
      </Loaded>
    </Panel>
  );
}

function CallDetails({ call, steps }: { call: InvocationRecord; steps: readonly Step[] }): ReactNode {
  const { id, tool, principal, endUser, runId, parentId, error } = call;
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
      {steps.length > 0 && (
        <Section title={t('Steps')}>
          <StepList parentId={id} steps={steps} />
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
      {(call.status === 'succeeded' || call.content || call.headers) && (
        <Section title={t('Result')}>
          {call.notice && <Code prose text={call.notice} />}
          {call.result === undefined && !call.content && !call.headers ? (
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
