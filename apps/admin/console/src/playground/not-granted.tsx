import type { ReactNode } from 'react';
import type { PrincipalEntry, RoleEntry } from '#contracts';
import { asSeen, signIn } from '../api/client.js';
import { useAll, useGet } from '../api/hooks.js';
import { may } from '../api/permissions.js';
import { t } from '../i18n/index.js';
import { Action } from '../ui/action.js';
import { Button } from '../ui/button.js';
import { Section } from '../ui/page.js';
import { Rules } from '../ui/rule.js';
import { Empty, Loaded } from '../ui/states.js';

/** The built-in roles grant no tool and no agent, so an admin is offered the roles that do. */
export function NotGranted({ title, of }: { title: string; of: 'tools' | 'agents' }): ReactNode {
  const name = signIn.value?.session?.principal ?? '';
  const mayTake = may('change') && !name.startsWith('sso:');
  const me = useGet<PrincipalEntry>(mayTake && `/api/principals/${name}`);
  const roles = useAll<RoleEntry>(mayTake && '/api/roles');
  const why = t('The playground runs as you, so one of your roles must allow it.');
  const nothing = (
    <Empty title={title}>
      {why}
      <Button needs="change" href={mayTake ? '/edit/roles' : '/access/sign-in'}>
        {mayTake ? t('Write a role') : t('Change my roles')}
      </Button>
    </Empty>
  );
  if (!mayTake) return nothing;
  const grants = ({ rules }: RoleEntry): boolean =>
    rules.some(
      ({ decision, tools, groups, agents }) =>
        decision === 'allow' && (of === 'agents' ? agents : (tools ?? groups)),
    );
  const offer = (principal: PrincipalEntry, all: RoleEntry[]): ReactNode => {
    const offered = all.filter((role) => grants(role) && !principal.roles.includes(role.name));
    if (offered.length === 0) return nothing;
    return (
      <div className="narrow">
        <Section title={t('Take a role to try it')}>
          <p className="muted">
            {why} {t('You keep the role until you take it off under Access.')}
          </p>
          <ul className="list">
            {offered.slice(0, 50).map((role) => (
              <li key={role.name} className="stack tight">
                <div className="row spread">
                  <span>
                    <strong>{role.name}</strong> <span className="muted">{role.description}</span>
                  </span>
                  <Action
                    name={t('Take {name}', { name: role.name })}
                    request={{
                      path: asSeen('/api/apply', principal),
                      body: { principals: [{ ...principal, roles: [...principal.roles, role.name] }] },
                    }}
                  />
                </div>
                <div>
                  <Rules rules={role.rules} />
                </div>
              </li>
            ))}
          </ul>
        </Section>
      </div>
    );
  };
  return (
    <Loaded query={me}>
      {(principal) => <Loaded query={roles}>{(all) => offer(principal, all)}</Loaded>}
    </Loaded>
  );
}
