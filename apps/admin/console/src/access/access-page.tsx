import type { ReactNode } from 'react';
import { useParams } from 'wouter';
import type { RoleEntry, SessionView, SsoMappingEntry } from '#contracts';
import { writeJson, type Problem } from '#kernel';
import { signIn } from '../api/client.js';
import { useAll, usePages } from '../api/hooks.js';
import { when } from '../i18n/format.js';
import { t } from '../i18n/index.js';
import { worded } from '../i18n/worded.js';
import { Button } from '../ui/button.js';
import { Action } from '../ui/action.js';
import { EntryActions } from '../ui/entry-actions.js';
import { Page, Section, useUrlQuery } from '../ui/page.js';
import { Rules } from '../ui/rule.js';
import { Empty } from '../ui/states.js';
import { PagedTable } from '../ui/table.js';
import { Explain } from './explain.js';
import { PrincipalPanel, Principals } from './principals.js';

export default function AccessPage(): ReactNode {
  const { tab } = useParams();
  const [query, setQuery] = useUrlQuery();
  const open = tab ? null : query.get('principal');
  const onOpen = (principal: string | undefined): void => setQuery({ principal }, true);
  const adding = (section: string, name: string): ReactNode => (
    <Button needs="change" kind="primary" href={`/edit/${section}`}>
      {name}
    </Button>
  );
  const [content, actions] =
    tab === 'roles'
      ? [<Roles key={tab} />, adding('roles', t('New role'))]
      : tab === 'sign-in'
        ? [<SignIns key={tab} />, adding('ssoMappings', t('New SSO mapping'))]
        : tab === 'explain'
          ? [<Explain key={tab} />]
          : [<Principals key="principals" {...{ open, onOpen }} />, adding('principals', t('New principal'))];
  return (
    <Page
      title={t('Access')}
      actions={actions}
      panel={open && <PrincipalPanel key={open} name={open} onClose={() => onOpen(undefined)} />}
      tabs={[
        ['/access', t('Principals and keys')],
        ['/access/roles', t('Roles')],
        ['/access/sign-in', t('Company sign-in')],
        ['/access/explain', t('Explain a decision')],
      ]}
    >
      {content}
    </Page>
  );
}

function Roles(): ReactNode {
  const warnings = useAll<Problem>('/api/role-warnings').data ?? [];
  return (
    <PagedTable
      pages={usePages<RoleEntry>('/api/roles', { refreshes: true })}
      keyOf={({ name }) => name}
      empty={<Empty title={t('No roles yet')}>{t('Nobody can call a tool until a rule allows it.')}</Empty>}
      columns={[
        {
          name: t('Role'),
          width: 260,
          kind: 'wrap',
          cell: ({ name, description }) => (
            <>
              <strong>{name}</strong>
              <p className="muted">{description}</p>
            </>
          ),
        },
        {
          name: t('Rules'),
          kind: 'wrap',
          cell: ({ name, rules }) => (
            <>
              <Rules rules={rules} />
              {warnings
                .filter(({ path }) => path.startsWith(`${name}[`))
                .map((warning) => (
                  <p key={warning.path} className="warn">
                    {worded(warning)}
                  </p>
                ))}
            </>
          ),
        },
        {
          name: t('Actions'),
          width: 170,
          kind: 'actions',
          cell: (role) => <EntryActions section="roles" entry={role} />,
        },
      ]}
    />
  );
}

function SignIns(): ReactNode {
  return (
    <>
      <Section title={t('Claims to roles')}>
        <PagedTable
          pages={usePages<SsoMappingEntry>('/api/sso-mappings', { refreshes: true })}
          keyOf={({ name }) => name}
          empty={
            <Empty title={t('No SSO mappings')}>
              {!signIn.value?.sso &&
                t('The operator connects an identity provider with TOOLGATE_OIDC_ISSUER.')}
            </Empty>
          }
          columns={[
            { name: t('Name'), width: 200, cell: ({ name }) => name },
            {
              name: t('Claims to match'),
              kind: 'wrap',
              cell: ({ match }) => <code>{writeJson(match)}</code>,
            },
            { name: t('Roles'), kind: 'wrap', cell: ({ roles }) => roles.join(', ') },
            {
              name: t('Actions'),
              width: 170,
              kind: 'actions',
              cell: (mapping) => (
                <EntryActions
                  section="ssoMappings"
                  entry={mapping}
                  warning={t('Those whom it matches lose its roles at once.')}
                />
              ),
            },
          ]}
        />
      </Section>
      <Section title={t('Sessions')}>
        <PagedTable
          pages={usePages<SessionView>('/api/sessions', { refreshes: true })}
          keyOf={({ id }) => id}
          columns={[
            { name: t('Principal'), cell: ({ principal }) => principal },
            { name: t('Signed in'), cell: ({ createdAt }) => when(createdAt) },
            { name: t('Expires'), cell: ({ expiresAt }) => when(expiresAt) },
            {
              name: t('Actions'),
              width: 170,
              kind: 'actions',
              cell: ({ id, principal }) => (
                <Action
                  needs="own"
                  kind="danger"
                  name={t('End')}
                  question={t('Sign {name} out?', { name: principal })}
                  request={{ method: 'DELETE', path: `/api/sessions/${id}` }}
                />
              ),
            },
          ]}
        />
      </Section>
    </>
  );
}
