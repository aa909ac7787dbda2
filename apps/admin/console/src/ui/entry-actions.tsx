import type { ReactNode } from 'react';
import { t } from '../i18n/index.js';
import { Button } from './button.js';
import { Action } from './dialog.js';

interface EntryActionsProps {
  readonly section: 'roles' | 'principals' | 'ssoMappings' | 'upstreams' | 'agents';
  readonly name: string;
  /** What retiring it brings with it. */
  readonly warning?: string;
  readonly locked?: string | false;
  readonly onRetired?: () => void;
  readonly children?: ReactNode;
}

export function EntryActions({
  section,
  name,
  warning,
  locked,
  onRetired,
  children,
}: EntryActionsProps): ReactNode {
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
        request={{ method: 'DELETE', path }}
      >
        {warning && <p>{warning}</p>}
      </Action>
    </div>
  );
}
