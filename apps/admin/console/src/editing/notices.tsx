import type { ReactNode } from 'react';
import type { Rule } from '#contracts';
import { objectsIn, type Problem } from '#kernel';
import { t } from '../i18n/index.js';
import { word } from '../i18n/words.js';
import { LatestChange } from '../ui/action.js';
import { Button } from '../ui/button.js';
import { useField } from '../ui/draft.js';
import { RuleText } from '../ui/rule.js';
import type { Start } from './unsaved.js';

/** What the form started from. */
export function Origin({ start, onServed }: { start: Start; onServed: () => void }): ReactNode {
  const { note, served, typed, clashes, lostSecrets, retired } = start;
  // What a draft remembers of its version's state may no longer be so.
  const isOld = typed && !clashes && note?.[1].version;
  return (
    <>
      {note && (
        <div className="row">
          <span className="muted">
            {t(isOld ? 'Started from v{version}.' : note[0], {
              ...note[1],
              state: word(String(note[1].state)),
            })}
          </span>
          {served && (
            <Button kind="quiet" onClick={onServed}>
              {t('Start from v{version}, which is served', { version: served })}
            </Button>
          )}
        </div>
      )}
      {retired && <p className="notice bad">{t('This has been retired. Saving brings it back.')}</p>}
      {typed && (
        <div className="notice warn">
          <p>
            {clashes
              ? t('Your edits are now on top of this. Nothing is saved yet.')
              : t('These are your unsaved changes. Cancel discards them.')}
          </p>
          {clashes && clashes.length > 0 && (
            <p>
              {t('These differed there too, and now have your values: {names}.', {
                names: clashes.join(t(', ')),
              })}
            </p>
          )}
          {lostSecrets && <p>{t('Secrets are not kept over a reload. Type them again.')}</p>}
        </div>
      )}
    </>
  );
}

export function Conflict({
  error,
  takenName,
  onGoOn,
}: {
  error: Error | null;
  takenName?: string;
  onGoOn: () => void;
}): ReactNode {
  return (
    <div role="alert" className="notice bad">
      <p>
        {takenName
          ? t('The name {name} is, or once was, in use. Nothing was saved.', { name: takenName })
          : t('This changed while you were editing. Nothing was saved, and what you typed is still here.')}
      </p>
      <LatestChange error={error} />
      <Button kind={takenName ? 'danger' : undefined} onClick={onGoOn}>
        {takenName ? t('Replace it with mine') : t('Put my edits on top of it')}
      </Button>
    </div>
  );
}

export const isUnreached = ({ wording }: Problem): boolean => wording?.code === 'ask_never_reached';

/** For each `ask` that no `allow` reaches, the rule that lets just its calls through to an approver. */
export function Mends({ warnings }: { warnings: readonly Problem[] }): ReactNode {
  const { value, set } = useField('rules');
  const rules = objectsIn(value);
  return warnings.filter(isUnreached).map(({ path, wording }) => {
    const { when } = rules[Number(/\d+/.exec(path)?.[0])] ?? {};
    const mend = { decision: 'allow', tools: wording?.values.tools, ...(when && { when }) } as Rule;
    return (
      <div key={path} className="card row spread">
        <RuleText rule={mend} />
        <Button kind="primary" onClick={() => set([...rules, mend])}>
          {t('Add this rule')}
        </Button>
      </div>
    );
  });
}
