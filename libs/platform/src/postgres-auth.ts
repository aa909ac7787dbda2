import type pg from 'pg';
import { OperatorError } from '#kernel';
import { parameterOf, postgresUrlOf } from './postgres-url.js';

/** What libpq's `channel_binding` and `require_auth` ask of the login. */
export interface PostgresAuth {
  readonly channelBinding?: string;
  readonly requireAuth?: string;
}

const methods = ['password', 'md5', 'gss', 'sspi', 'scram-sha-256', 'oauth', 'none'];

export function readPostgresAuth(text: string, env: NodeJS.ProcessEnv): PostgresAuth {
  const url = postgresUrlOf(text);
  const channelBinding = parameterOf(url, 'channel_binding') ?? (env.PGCHANNELBINDING || undefined);
  if (channelBinding !== undefined && !['disable', 'prefer', 'require'].includes(channelBinding))
    throw new OperatorError('channel_binding must be disable, prefer or require');
  const requireAuth = (parameterOf(url, 'require_auth') ?? env.PGREQUIREAUTH) || undefined;
  const known = methods.map((method) => (requireAuth?.startsWith('!') ? `!${method}` : method));
  if (requireAuth?.split(',').some((method) => !known.includes(method)))
    throw new OperatorError(`require_auth must list some of ${methods.join(', ')}, all or none after a !`);
  return { channelBinding, requireAuth };
}

/** Ends a login that is weaker than was asked, before the password is sent. pg answers whatever the server asks. */
export function guardLogin({ connection }: pg.Client, { channelBinding, requireAuth }: PostgresAuth): void {
  function refuse(cause: string): void {
    connection.stream.destroy();
    connection.emit('error', new OperatorError(cause));
  }

  function check(method: string, isBound = false): void {
    const listed = requireAuth?.replaceAll('!', '').split(',');
    if (listed && listed.includes(method) === requireAuth?.startsWith('!'))
      refuse(`require_auth is ${requireAuth}, and the server's method is ${method}`);
    else if (channelBinding === 'require' && !isBound)
      refuse(`channel_binding is require, and the server's method is ${method}, without channel binding`);
  }

  let state: 'unasked' | 'proving' | 'done' = 'unasked';
  const passwordEvents = { password: 'authenticationCleartextPassword', md5: 'authenticationMD5Password' };
  for (const [method, event] of Object.entries(passwordEvents))
    connection.on(event, () => {
      state = 'done';
      check(method);
    });
  connection.on('authenticationSASL', ({ mechanisms }: { mechanisms: string[] }) => {
    state = 'proving';
    check('scram-sha-256', mechanisms.includes('SCRAM-SHA-256-PLUS'));
  });
  // pg checks the server's proof in this message, but does not miss the message.
  connection.on('authenticationSASLFinal', () => (state = 'done'));
  connection.once('readyForQuery', () => {
    if (state === 'unasked') check('none');
    if (state === 'proving') refuse('the server did not prove that it knows the password');
  });
}
