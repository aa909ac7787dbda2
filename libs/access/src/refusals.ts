import { fail, type Err, type Failure, type Sentence } from '#kernel';
import { rolesWith, type AdminPermission } from './admin-ability.js';
import { say } from './sentences.js';

export const keyMissing = say('key_missing');

export const needsRole = (permission: AdminPermission): Sentence =>
  say('needs_role', { roles: rolesWith(permission) });

export const noPrincipal = (name: string): Err<Failure> =>
  fail('not_found', say('no_such_principal', { name }));
