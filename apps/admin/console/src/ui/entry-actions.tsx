import type { ReactNode } from 'react';
import { asSeen } from '../api/client.js';
import { t } from '../i18n/index.js';
import { Button } from './button.js';
import { Action } from './action.js';

interface EntryActionsProps {
  readonly section: 'roles' | 'principals' | 'ssoMappings' | 'upstreams' | 'agents';
  /** As it was read. */
  readonly entry: { readonly name: string };
  /** What retiring it brings with it. */
  readonly warning?: string;
  readonly locked?: string | false;
  readonly onRetired?: () => void;
  readonly children?: ReactNode;
}

export function EntryActions({
  section,
  entry,
  warning,
  locked,
  onRetired,
  children,
}: EntryActionsProps): ReactNode {
  const { name } = entry;
  const path = `/api/${section === 'ssoMappings' ? 'sso-mappings' : section}/${name}`;
  return (
    <div className="row end">
      {children}
      <Button needs="change" href={`/edit/${section}/${name}`}>
        {t('Edit')}
      </Button>
      <Action
        needs="change"
        locked={locked}
        kind="danger"
        onDone={onRetired}
        name={t('Retire')}
        question={t('Retire {name}?', { name })}
        request={{ method: 'DELETE', path: asSeen(path, entry) }}
      >
        {warning && <p>{warning}</p>}
      </Action>
    </div>
  );
}
