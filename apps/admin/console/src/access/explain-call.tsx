import type { ReactNode } from 'react';
import type { InvocationRecord, RecordExplanation, WhyUndecidable } from '#contracts';
import { t, type Phrase } from '../i18n/index.js';
import { reasons } from '../i18n/words.js';
import { Who } from '../calls/call-columns.js';
import { visible } from '../ui/code.js';
import { Badge, Facts } from '../ui/page.js';
import { Rules, RuleText } from '../ui/rule.js';

const doubts: Readonly<Record<WhyUndecidable, Phrase>> = {
  masked: 'It depends on a masked argument.',
  erased: 'Its arguments were erased.',
  needs_auditor: 'It depends on arguments that only an auditor may read.',
  sso: 'It depends on SSO claims that its record did not keep.',
};

const isDoubt = (now: string): now is WhyUndecidable => Object.hasOwn(doubts, now);

export function ExplainedCall({
  call,
  explanation,
}: {
  call: InvocationRecord;
  explanation: RecordExplanation;
}): ReactNode {
  const { roles, rules, now } = explanation;
  const allows = rules.filter(({ decision }) => decision === 'allow');
  return (
    <div className="card stack tight narrow">
      <p>
        <strong>{t('At the time:')}</strong> {t(reasons[call.reason])}
      </p>
      <Facts
        facts={[
          [t('Tool'), <code key="tool">{visible(call.tool)}</code>],
          [t('Who'), <Who key="who" {...call} />],
          [t('Roles'), roles ? roles.join(', ') || t('No roles') : t('Not kept')],
          [t('Rule'), call.rule && <RuleText rule={call.rule} />],
          [
            t('It met none of'),
            call.reason === 'no_allow_matched' && allows.length > 0 && <Rules rules={allows} />,
          ],
          [
            t('The same call now'),
            isDoubt(now) ? (
              <>
                <Badge state="undecidable" /> {t(doubts[now])}
              </>
            ) : (
              <Badge state={now} />
            ),
          ],
        ]}
      />
    </div>
  );
}
