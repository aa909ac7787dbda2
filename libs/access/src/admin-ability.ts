import { Ability, type RawRuleFrom } from '@casl/ability';

export type AdminPermission =
  | readonly ['read', 'Configuration' | 'Invocation' | 'Payload' | 'Change' | 'WaitingCall']
  | readonly ['decide', 'WaitingCall']
  | readonly ['change', 'Configuration']
  | readonly ['verify', 'Evidence']
  | readonly ['erase', 'Payload']
  | readonly ['grant', 'BuiltInRole'];

const admin: AdminPermission[] = [
  ['read', 'Configuration'],
  ['change', 'Configuration'],
  ['read', 'Invocation'],
  ['read', 'WaitingCall'],
  ['read', 'Change'],
];
const auditor: AdminPermission[] = [
  ['read', 'Configuration'],
  ['read', 'Invocation'],
  ['read', 'WaitingCall'],
  ['read', 'Payload'],
  ['verify', 'Evidence'],
  ['read', 'Change'],
];

const approver: AdminPermission[] = [
  ['read', 'WaitingCall'],
  ['decide', 'WaitingCall'],
];

/** These govern the admin API. None of them grants a tool. */
const builtInRoles = new Map<string, readonly AdminPermission[]>([
  ['admin', admin],
  ['auditor', auditor],
  ['approver', approver],
  ['owner', [...admin, ...auditor, ...approver, ['erase', 'Payload'], ['grant', 'BuiltInRole']]],
]);

export const builtInRoleNames = [...builtInRoles.keys()];

export const isBuiltInRole = (name: string): boolean => builtInRoles.has(name);

export type AdminAbility = (permission: AdminPermission) => boolean;

export function adminAbility(roles: readonly string[]): AdminAbility {
  const rules = roles
    .flatMap((role) => builtInRoles.get(role) ?? [])
    .map(([action, subject]): RawRuleFrom<[string, string], never> => ({ action, subject }));
  const ability = new Ability<[string, string]>(rules);
  return ([action, subject]) => ability.can(action, subject);
}

/** For each permission that these roles lack, as in "change Configuration", the roles that have it. */
export function permissionsLacked(roles: readonly string[]): Record<string, string[]> {
  const can = adminAbility(roles);
  const lacked = [...builtInRoles.values()].flat().filter((permission) => !can(permission));
  return Object.fromEntries(lacked.map((permission) => [permission.join(' '), rolesWith(permission)]));
}

export const rolesWith = (permission: AdminPermission): string[] =>
  builtInRoleNames.filter((role) => adminAbility([role])(permission));
