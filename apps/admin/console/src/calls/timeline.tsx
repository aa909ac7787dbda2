import type { ReactNode } from 'react';
import type { InvocationRecord } from '#contracts';
import { objectIn, textIn, type JsonObject } from '#kernel';
import { duration, when } from '../i18n/format.js';
import { t } from '../i18n/index.js';
import { causeOf, reasons, toneOf, word } from '../i18n/words.js';
import { Rules } from '../ui/rule.js';
import { holdOf } from './decide.js';

interface Moment {
  readonly title: string;
  readonly at?: string | null;
  readonly detail?: ReactNode;
  readonly tone?: string;
}

function detailOf(call: InvocationRecord, kind: string, detail: JsonObject): string {
  const { by, expiresAt, upstreamStatus, durationMs, cause, status } = detail;
  if (kind === 'approval_requested') return t('Until {time}', { time: when(textIn(expiresAt)) });
  if (kind === 'attempted')
    return `${typeof upstreamStatus === 'number' ? `HTTP ${upstreamStatus}` : textIn(cause)} · ${duration(Number(durationMs))}`;
  if (kind === 'late_outcome') return word(textIn(status));
  const reason = kind === 'approved' || kind === 'rejected' ? call.approvalReason : undefined;
  return [textIn(by), reason && `“${reason}”`].filter(Boolean).join(' · ');
}

export function Timeline({ call }: { call: InvocationRecord }): ReactNode {
  const { version, arm, pin, repairs, rule, reason, error, status, finishedAt, upstreamStatus, attempts } =
    call;
  const { allowedBy } = holdOf(call);
  const chosen = arm
    ? t('By the rollout’s cohort: {arm}', { arm: word(arm) })
    : pin && t('Asked for by the caller');
  const ending = [
    error && causeOf(error.code),
    call.degradedBy && causeOf(call.degradedBy),
    upstreamStatus && `HTTP ${upstreamStatus}`,
    attempts > 1 && t('{n} attempts', { n: attempts }),
    duration(call.durationMs),
  ];
  const events = call.events.map(({ kind, at, detail }) => ({
    title: word(kind),
    at: textIn(objectIn(detail).startedAt) || at,
    detail: detailOf(call, kind, objectIn(detail)),
  }));
  const isLater = ({ at }: { at: string }): boolean =>
    finishedAt !== null && Date.parse(at) > Date.parse(finishedAt) + 100;
  const moments: (Moment | false)[] = [
    { title: t('Arrived over {protocol}', { protocol: word(call.protocol) }), at: call.startedAt },
    version !== null && { title: t('Version {n}', { n: version }), detail: chosen },
    repairs.length > 0 && {
      title: t('Arguments repaired'),
      detail: repairs.map(({ kind, path }) => [path, word(kind)].filter(Boolean).join(': ')).join(', '),
    },
    {
      title: t(reasons[reason]),
      detail: rule && <Rules rules={reason === 'needs_approval' && allowedBy ? [allowedBy, rule] : [rule]} />,
    },
    ...events.filter((event) => !isLater(event)),
    {
      title: word(status),
      at: finishedAt,
      tone: toneOf(status),
      detail: finishedAt && ending.filter(Boolean).join(' · '),
    },
    ...events.filter(isLater),
  ];
  return (
    <ol className="timeline">
      {moments
        .filter((moment) => moment !== false)
        .map(({ title, at, detail, tone }, index) => (
          <li key={index} data-tone={tone}>
            <div className="row spread">
              <strong>{title}</strong>
              {at && (
                <time className="muted" dateTime={at} title={at}>
                  {when(at)}
                </time>
              )}
            </div>
            {detail && <div>{detail}</div>}
          </li>
        ))}
    </ol>
  );
}
