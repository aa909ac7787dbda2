import type { ReactNode } from 'react';
import type { NewKey } from '#contracts';
import { t } from '../i18n/index.js';
import { Store, useStore } from '../store.js';
import { Button } from './button.js';
import { Code } from './code.js';
import { Dialog } from './dialog.js';

/** Above the pages, so that it is shown wherever the person has gone meanwhile. */
export const issuedKey = new Store<NewKey | undefined>(undefined);

const close = (): void => issuedKey.set(undefined);

export function IssuedKey(): ReactNode {
  const issued = useStore(issuedKey);
  if (!issued) return null;
  return (
    <Dialog title={t('Copy the key now')} onClose={close}>
      <p>{t('It is shown only this once.')}</p>
      <Code text={issued.key} />
      <div className="row end">
        <Button kind="primary" onClick={close}>
          {t('Close')}
        </Button>
      </div>
    </Dialog>
  );
}
