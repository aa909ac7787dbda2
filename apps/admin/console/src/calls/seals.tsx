import { useState, type ReactNode } from 'react';
import { Link } from 'wouter';
import type { Page, SealView, Verification } from '#contracts';
import { objectIn, readJson, textIn } from '#kernel';
import { withQuery } from '../api/client.js';
import { useAsk, useGet } from '../api/hooks.js';
import { count, when } from '../i18n/format.js';
import { t } from '../i18n/index.js';
import { tamperings } from '../i18n/words.js';
import { Button } from '../ui/button.js';
import { Code } from '../ui/code.js';
import { Dialog } from '../ui/dialog.js';
import { Failed, Loaded } from '../ui/states.js';

/** Without an id, it checks the whole log. */
export function Verify({ id }: { id?: string }): ReactNode {
  const check = useAsk<Verification>();
  const found = check.data;
  return (
    <div className="stack tight">
      <div className="row">
        <Button
          needs="verify"
          busy={check.isPending}
          onClick={() => check.mutate({ path: '/api/audit/verify', body: { id } })}
        >
          {id ? t('Verify this record') : t('Verify the whole log')}
        </Button>
      </div>
      <Failed error={check.error} />
      {found && (
        <div role="status" className={`notice ${found.ok ? 'good' : 'bad'}`}>
          <p>
            <strong>{found.ok ? t('Intact.') : t('Someone has touched the record.')}</strong>{' '}
            {t('Sealed: {sealed}. Waiting for a seal: {unsealed}.', {
              sealed: count(found.sealed),
              unsealed: count(found.unsealed),
            })}
          </p>
          {found.problems.slice(0, 50).map(({ reason, table, id: row, seal, invocationId }) => (
            <p key={`${reason} ${table} ${row ?? seal}`}>
              {t(tamperings[reason])} · {table}{' '}
              {invocationId ? (
                <Link href={withQuery('/calls', { call: invocationId })}>{invocationId}</Link>
              ) : (
                (row ?? seal)
              )}
            </p>
          ))}
          {found.problems.length > 50 && (
            <p>{t('toolgate audit verify lists all {n}.', { n: found.problems.length })}</p>
          )}
        </div>
      )}
    </div>
  );
}

function timeOf({ body }: SealView): string {
  const read = readJson(body);
  const at = textIn(objectIn(read.ok ? read.value : null).at);
  return Date.parse(at) ? when(at) : '?';
}

export function Seals(): ReactNode {
  const [open, setOpen] = useState(false);
  const seals = useGet<Page<SealView>>('/api/audit/seals?limit=1', 5000);
  const [last] = seals.data?.items ?? [];
  return (
    <>
      <Button kind="quiet" onClick={() => setOpen(true)}>
        {last ? t('Last seal {time}', { time: timeOf(last) }) : t('Seals')}
      </Button>
      {open && (
        <Dialog title={t('Seals')} onClose={() => setOpen(false)}>
          <p>
            {t(
              'Records are sealed within seconds, in a signed chain. Keep the last seal somewhere else, and a later check can show that none was removed.',
            )}
          </p>
          <Loaded query={seals}>
            {() => last && <Code text={`toolgate audit verify --seal ${last.number}:${last.hash}`} />}
          </Loaded>
          <Verify />
          <div className="row end">
            <Button onClick={() => setOpen(false)}>{t('Close')}</Button>
          </div>
        </Dialog>
      )}
    </>
  );
}
