import { useMutation } from '@tanstack/react-query';
import { useState, type ReactNode } from 'react';
import type { SignInState } from '#contracts';
import { send, signIn } from './api/client.js';
import { queries } from './api/hooks.js';
import { t } from './i18n/index.js';
import mark from './mark.svg';
import { Preferences } from './shell.js';
import { Button } from './ui/button.js';
import { Form, Labelled } from './ui/form.js';
import { Failed } from './ui/states.js';
import { WriteFaultBanner } from './write-fault.js';

const leftPage = 'left page';

/** After a visit to the identity provider, whatever came of it. */
export function returnToPage(): void {
  const page = sessionStorage.getItem(leftPage);
  sessionStorage.removeItem(leftPage);
  if (page && location.pathname === '/') history.replaceState(null, '', page);
}

export function SignIn({ refusal }: { refusal?: Error }): ReactNode {
  const [key, setKey] = useState('');
  const attempt = useMutation({
    async mutationFn() {
      const before = signIn.value?.session?.principal;
      await send({ method: 'POST', path: '/api/session', key: key.trim() });
      const state = await send<SignInState>({ path: '/auth/state' });
      // The page still holds what someone else was allowed to see.
      if (before && before !== state.session?.principal) return location.reload();
      signIn.set(state);
      void queries.invalidateQueries();
    },
  });
  return (
    <Form className="stack sign-in" onSubmit={() => attempt.mutate()}>
      <h1 className="brand">
        <img src={mark} alt="" />
        {t('Sign in to Toolgate')}
      </h1>
      <WriteFaultBanner />
      {signIn.value?.sso && (
        <a
          className="button primary"
          href="/auth/login"
          onClick={() => sessionStorage.setItem(leftPage, location.href)}
        >
          {t('Use your company account')}
        </a>
      )}
      <Labelled
        label={t('API key')}
        hint={t('Lost the owner’s key? Run toolgate keys recover on the server.')}
      >
        {(props) => (
          <input
            {...props}
            type="password"
            required
            autoComplete="current-password"
            value={key}
            onChange={(event) => setKey(event.target.value)}
          />
        )}
      </Labelled>
      <Failed error={attempt.isIdle ? refusal : attempt.error} />
      <Button submit kind={signIn.value?.sso ? undefined : 'primary'} busy={attempt.isPending}>
        {t('Sign in')}
      </Button>
      <Preferences />
    </Form>
  );
}
