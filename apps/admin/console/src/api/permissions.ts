import { t } from '../i18n/index.js';
import { signIn } from './client.js';

/** What the admin API asks for, by what the console uses it for. */
const permissions = {
  read: 'read Configuration',
  change: 'change Configuration',
  calls: 'read Invocation',
  waiting: 'read WaitingCall',
  payloads: 'read Payload',
  decide: 'decide WaitingCall',
  verify: 'verify Evidence',
  own: 'grant BuiltInRole',
};
export type Permission = keyof typeof permissions;

/** Why the person may not do this, if they may not. */
export function lockOf(permission: Permission | undefined): string | undefined {
  const roles = permission && signIn.value?.session?.lacks[permissions[permission]];
  return roles && t('Needs the role {roles}', { roles: roles.join(t(' or ')) });
}

export const may = (permission: Permission | undefined): boolean => lockOf(permission) === undefined;

export const builtInRoles = ['admin', 'auditor', 'approver', 'owner'];
