import type { ReactNode } from 'react';
import type { KeyView, NewKey, PrincipalEntry } from '#contracts';
import { unitMs, writeJson } from '#kernel';
import { asSeen, withQuery } from '../api/client.js';
import { refreshMs, useGet, usePages } from '../api/hooks.js';
import { builtInRoles, lockOf } from '../api/permissions.js';
import { when } from '../i18n/format.js';
import { t } from '../i18n/index.js';
import { Button } from '../ui/button.js';
import { Action } from '../ui/action.js';
import { issuedKey } from '../ui/issued-key.js';
import { EntryActions } from '../ui/entry-actions.js';
import { SelectField, TextField } from '../ui/fields.js';
import { Badge, Facts, Panel, Section } from '../ui/page.js';
import { Empty, Loaded } from '../ui/states.js';
import { PagedTable } from '../ui/table.js';
import { Grants } from './grants.js';

const attributesOf = ({ attributes }: PrincipalEntry): ReactNode =>
  Object.keys(attributes).length > 0 && <code>{writeJson(attributes)}</code>;

export function Principals(opening: {
  open: string | null;
  onOpen: (name: string | undefined) => void;
}): ReactNode {
  return (
    <PagedTable
      {...opening}
      pages={usePages<PrincipalEntry>('/api/principals', { refreshes: true })}
      keyOf={({ name }) => name}
      columns={[
        { name: t('Principal'), width: 240, cell: ({ name }) => name },
        { name: t('Roles'), cell: ({ roles }) => roles.join(', ') },
        { name: t('Attributes'), kind: 'extra', cell: attributesOf },
      ]}
    />
  );
}

export function PrincipalPanel({ name, onClose }: { name: string; onClose: () => void }): ReactNode {
  return (
    <Panel title={name} onClose={onClose}>
      <Loaded query={useGet<PrincipalEntry>(`/api/principals/${encodeURIComponent(name)}`, refreshMs)}>
        {(principal) => {
          const locked = principal.roles.some((role) => builtInRoles.includes(role)) && lockOf('own');
          return (
            <>
              <EntryActions
                section="principals"
                onRetired={onClose}
                entry={principal}
                locked={locked}
                warning={t('Its keys are revoked for good.')}
              >
                <Button href={withQuery('/calls', { principal: name })}>{t('See its calls')}</Button>
              </EntryActions>
              <Facts
                facts={[
                  [t('Roles'), principal.roles.join(', ') || t('No roles')],
                  [t('Attributes'), attributesOf(principal)],
                ]}
              />
              <Keys {...{ principal, locked }} />
              <Section title={t('What it can call')}>
                <Grants principal={name} />
              </Section>
            </>
          );
        }}
      </Loaded>
    </Panel>
  );
}

function stateOf({ revokedAt, expiresAt }: KeyView): string {
  if (revokedAt) return 'revoked';
  return expiresAt && Date.parse(expiresAt) <= Date.now() ? 'expired' : 'active';
}

function Keys({ principal, locked }: { principal: PrincipalEntry; locked?: string | false }): ReactNode {
  const { name } = principal;
  const path = `/api/principals/${name}/keys`;
  const spans = [
    ['', t('Never')] as const,
    ...['1', '30', '90', '365'].map((n) => [n, t('In {n} d', { n })] as const),
  ];
  const issue = (
    <Action<NewKey>
      needs="change"
      locked={locked}
      name={t('Issue a key')}
      question={t('A new key for {name}', { name })}
      request={({ label, days }) => ({
        path: asSeen(path, principal),
        body: { label, expiresAt: days && new Date(Date.now() + Number(days) * unitMs.d) },
      })}
      onDone={(key) => issuedKey.set(key)}
    >
      <TextField at="label" label={t('What it is for')} />
      <SelectField at="days" label={t('Expires')} choices={spans} />
    </Action>
  );
  return (
    <Section title={t('Keys')} actions={issue}>
      <PagedTable
        pages={usePages<KeyView>(path, { refreshes: true })}
        keyOf={({ id }) => id}
        empty={<Empty title={t('No keys')} />}
        columns={[
          {
            name: t('Key'),
            kind: 'wrap',
            cell: (key) => (
              <>
                {key.label ?? key.id.slice(-8)}
                <p className="muted">
                  {when(key.createdAt)}
                  {key.expiresAt && ` – ${when(key.expiresAt)}`}
                </p>
              </>
            ),
          },
          { name: t('State'), width: 96, cell: (key) => <Badge state={stateOf(key)} /> },
          {
            name: t('Actions'),
            width: 96,
            kind: 'actions',
            cell: (key) =>
              stateOf(key) === 'active' && (
                <Action
                  needs="change"
                  locked={locked}
                  kind="danger"
                  name={t('Revoke')}
                  question={t('Revoke this key of {name}?', { name })}
                  request={{
                    method: 'DELETE',
                    path: withQuery(`/api/keys/${key.id}`, { unlessLast: !key.lastOwnerKey }),
                  }}
                >
                  <p>{t('It stops working within a second, with any session that it opened.')}</p>
                  {key.lastOwnerKey && (
                    <p className="notice bad">
                      {t(
                        'This is the only key of any owner that still works. Issue another first: without one, only toolgate keys recover on the server makes a new one.',
                      )}
                    </p>
                  )}
                </Action>
              ),
          },
        ]}
      />
    </Section>
  );
}
