import { useState, type ReactNode } from 'react';
import type { InvocationRecord } from '#contracts';
import { objectIn, textIn } from '#kernel';
import { useAll } from '../api/hooks.js';
import { lockOf } from '../api/permissions.js';
import { when } from '../i18n/format.js';
import { t } from '../i18n/index.js';
import { JsonView } from '../ui/code.js';
import { Facts, Page } from '../ui/page.js';
import { RuleText } from '../ui/rule.js';
import { Empty, Loaded } from '../ui/states.js';
import { ShowMore } from '../ui/table.js';
import { Who } from './call-columns.js';
import { Decide } from './call-panel.js';

export default function ApprovalsPage(): ReactNode {
  const waiting = useAll<InvocationRecord>('/api/invocations?status=awaiting_approval', 15_000);
  const [shown, setShown] = useState(50);
  return (
    <Page title={t('Approvals')}>
      <Loaded query={waiting}>
        {(calls) => (
          <div className="stack narrow">
            {calls.length === 0 && (
              <Empty title={t('No call waits for approval')}>
                {t('A rule with the decision ask holds calls here.')}
              </Empty>
            )}
            {/* Oldest first, so that a new arrival never moves the call under someone's pointer. */}
            {calls
              .toReversed()
              .slice(0, shown)
              .map((call) => (
                <Waiting key={call.id} call={call} />
              ))}
            {calls.length > shown && <ShowMore onClick={() => setShown(shown + 50)} />}
          </div>
        )}
      </Loaded>
    </Page>
  );
}

function Waiting({ call }: { call: InvocationRecord }): ReactNode {
  const expiresAt = textIn(
    objectIn(call.events.findLast(({ kind }) => kind === 'approval_requested')?.detail).expiresAt,
  );
  return (
    <article className="card stack tight" aria-label={call.tool}>
      <div className="row spread">
        <h2 className="title">
          {call.tool} <span className="muted">v{call.version}</span>
        </h2>
        <Decide call={call} />
      </div>
      <Facts
        facts={[
          [t('Who'), <Who key="who" {...call} />],
          [t('Asked'), when(call.startedAt)],
          [t('Expires'), expiresAt && when(expiresAt)],
          [t('Held by'), call.rule && <RuleText rule={call.rule} />],
          [t('Step'), call.step],
        ]}
      />
      {call.arguments === undefined ? (
        <p className="muted">
          {t('Arguments')}: {lockOf('decide')}
        </p>
      ) : (
        <JsonView value={call.arguments} />
      )}
    </article>
  );
}
