import { useState, type ReactNode } from 'react';
import type { InvocationRecord } from '#contracts';
import { shorten, timeOfId } from '#kernel';
import { useAll } from '../api/hooks.js';
import { lockOf } from '../api/permissions.js';
import { when } from '../i18n/format.js';
import { t, type Phrase } from '../i18n/index.js';
import { useStore } from '../store.js';
import { Button } from '../ui/button.js';
import { visible } from '../ui/code.js';
import { Facts, Page, Section } from '../ui/page.js';
import { RuleText } from '../ui/rule.js';
import { Empty, Loaded } from '../ui/states.js';
import { ShowMore } from '../ui/table.js';
import { Arguments } from './arguments.js';
import { Who } from './call-columns.js';
import { Decide, decidedHere, holdOf, Outcome, useDescribed, useStatusesOf } from './decide.js';
import { StepList, useSteps } from './steps.js';
import { isOpen, useStatuses } from './use-statuses.js';

export default function ApprovalsPage(): ReactNode {
  const waiting = useAll<InvocationRecord>('/api/invocations?status=awaiting_approval', 15_000);
  return (
    <Page title={t('Approvals')}>
      <Loaded query={waiting}>{(calls) => <Cards waiting={calls} />}</Loaded>
    </Page>
  );
}

const waits = ({ status }: InvocationRecord): boolean => status === 'awaiting_approval';

/** Oldest first, and a decided call stays in its place, so that no other ever moves under someone's pointer. */
function Cards({ waiting }: { waiting: InvocationRecord[] }): ReactNode {
  const [seen, setSeen] = useState({ waiting, calls: waiting.toReversed() });
  const [shown, setShown] = useState(50);
  if (seen.waiting !== waiting) {
    const all = new Map(
      [...seen.calls.slice(0, shown), ...waiting.toReversed()].map((call) => [call.id, call]),
    );
    setSeen({ waiting, calls: [...all.values()] });
  }
  const calls = useStatuses(seen.calls.slice(0, shown));
  const earlier = useStatusesOf(
    useStore(decidedHere()).filter((id) => !calls.some((call) => call.id === id)),
  );
  const decided = new Set(calls.flatMap((call) => (waits(call) ? [] : call.id)));
  const clear = (): void => setSeen({ waiting, calls: seen.calls.filter(({ id }) => !decided.has(id)) });
  return (
    <div className="stack narrow">
      {calls.map((call) => (
        <Card key={call.id} call={call} />
      ))}
      {seen.calls.length > shown && <ShowMore onClick={() => setShown(shown + 50)} />}
      {seen.calls.length === decided.size && (
        <Empty title={t('No call waits for approval')}>
          {t('A rule with the decision ask holds calls here.')}
        </Empty>
      )}
      {decided.size > 0 && (
        <div className="row center">
          <Button onClick={clear}>{t('Put away the decided calls')}</Button>
        </div>
      )}
      {earlier.length > 0 && (
        <Section title={t('Decided by you')}>
          <ul className="list">
            {earlier.map((call) => (
              <li key={call.id} className="row spread">
                <span>
                  <code>{call.tool}</code>{' '}
                  <span className="muted">{when(timeOfId(call.id).toISOString())}</span>
                </span>
                <Outcome {...call} />
              </li>
            ))}
          </ul>
        </Section>
      )}
    </div>
  );
}

const effects: Readonly<Record<string, Phrase>> = {
  read: 'Read: it changes nothing',
  idempotent: 'Idempotent: it changes something, and is safe to repeat',
  write: 'Write: it changes something',
};

function Card({ call }: { call: InvocationRecord }): ReactNode {
  const { workflow = '', steps } = useSteps(call.parentId, isOpen(call.status));
  const { rule, allowedBy, expiresAt } = holdOf(call);
  const [described, effect] = [useDescribed(call), effects[call.effect ?? '']];
  return (
    <article className="card stack tight" aria-label={call.tool}>
      <h2 className="title">
        {call.tool} <span className="muted">v{call.version}</span>
      </h2>
      {described?.description && <p>{visible(shorten(described.description, 1000))}</p>}
      {call.arguments === undefined ? (
        <p className="muted">
          {t('Arguments')}: {lockOf('decide')}
        </p>
      ) : (
        <Arguments value={call.arguments} described={described} />
      )}
      <Facts
        facts={[
          [t('Effect'), effect && t(effect)],
          [t('Who'), <Who key="who" {...call} />],
          [t('Asked'), when(call.startedAt)],
          [t('Expires'), expiresAt && when(expiresAt)],
          [t('Allowed by'), allowedBy && <RuleText rule={allowedBy} />],
          [t('Held by'), rule && <RuleText rule={rule} />],
          [t('Step'), call.step && t('{step}, of the workflow {workflow}', { step: call.step, workflow })],
        ]}
      />
      {steps.length > 1 && <StepList parentId={call.parentId ?? ''} steps={steps} />}
      <div className="row verdict">{waits(call) ? <Decide call={call} /> : <Outcome {...call} />}</div>
    </article>
  );
}
