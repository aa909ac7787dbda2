import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { CallStatus, DecidingRule, Described, InvocationRecord, Page } from '#contracts';
import { foldCase, objectIn } from '#kernel';
import { send, signIn } from '../api/client.js';
import { useGet } from '../api/hooks.js';
import { remembered } from '../api/tab-memory.js';
import { t } from '../i18n/index.js';
import { causeOf, reasons } from '../i18n/words.js';
import type { Store } from '../store.js';
import { Action } from '../ui/action.js';
import { visible } from '../ui/code.js';
import { TextField } from '../ui/fields.js';
import { Badge } from '../ui/page.js';
import { toast } from '../ui/toast.js';
import { Arguments } from './arguments.js';
import { isOpen } from './use-statuses.js';

interface Hold {
  readonly rule?: DecidingRule;
  readonly allowedBy?: DecidingRule;
  readonly expiresAt?: string;
}

export const holdOf = ({ events }: InvocationRecord): Hold =>
  objectIn(events.findLast(({ kind }) => kind === 'approval_requested')?.detail);

/** Calls of one version share the answer. */
export const useDescribed = ({ id, tool, version }: InvocationRecord): Described | undefined =>
  useQuery({
    queryKey: ['described', tool, version],
    queryFn: () => send<Described>({ path: `/api/invocations/${id}/tool` }),
    enabled: version !== null,
    staleTime: 'static',
  }).data;

/** The latest calls that were decided in this tab. */
export const decidedHere = (): Store<string[]> => remembered<string[]>('decided', () => []);

export function Decide({ call }: { call: InvocationRecord & Pick<CallStatus, 'blocked'> }): ReactNode {
  const { id, tool, blocked } = call;
  const warning = blocked && (
    <p className="notice warn wide">
      {t('It can no longer run: {why}.', {
        why: blocked === 'no_such_version' ? t('Its version was taken back') : t(reasons[blocked]),
      })}
    </p>
  );
  const described = useDescribed(call);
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
      request={(body) => ({ path: `/api/invocations/${id}/${decision}`, body })}
      whatHappened={<OutcomeNow id={id} />}
      onDone={() => {
        decidedHere().set([id, ...decidedHere().value].slice(0, 20));
        toast(t('Done: {name}', { name }));
      }}
    >
      {warning}
      {call.arguments !== undefined && <Arguments value={call.arguments} described={described} />}
      <TextField at="reason" label={t('Reason (optional)')} />
    </Action>
  );
  return (
    <div className="row decide">
      {warning}
      {action('approve', t('Approve'), t('Let this call of {tool} run?', { tool }), 'primary')}
      {action('reject', t('Reject'), t('Reject this call of {tool}?', { tool }), 'danger')}
    </div>
  );
}

/** Who decided a call, and where it stands. */
export function Outcome({
  status,
  approver,
  error,
}: Pick<CallStatus, 'status'> & Partial<CallStatus>): ReactNode {
  const isRejected = error?.code === 'approval_rejected';
  return (
    <p role="status">
      {approver &&
        `${t(isRejected ? 'Rejected by {name}' : 'Approved by {name}', { name: visible(approver) })} · `}
      <Badge state={status} /> {error && !isRejected && causeOf(error.code)}
    </p>
  );
}

export const useStatusesOf = (ids: readonly string[]): CallStatus[] =>
  useGet<Page<CallStatus>>(ids.length > 0 && `/api/statuses?ids=${ids.join()}`, (known) =>
    known?.items.every(({ status }) => !isOpen(status)) ? false : 1500,
  ).data?.items ?? [];

const OutcomeNow = ({ id }: { id: string }): ReactNode =>
  useStatusesOf([id]).map((call) => <Outcome key={id} {...call} />);
