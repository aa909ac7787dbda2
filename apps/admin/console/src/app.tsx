import { lazy, Suspense, useEffect, useState, type ComponentType, type ReactNode } from 'react';
import { Redirect, Route, Switch } from 'wouter';
import type { SignInState } from '#contracts';
import { ApiError, send, signIn } from './api/client.js';
import { lockOf, may, type Permission } from './api/permissions.js';
import { language, t } from './i18n/index.js';
import { Overview } from './overview/overview.js';
import { Shell } from './shell.js';
import { returnToPage, SignIn } from './sign-in.js';
import { useStore } from './store.js';
import { ActionDialog } from './ui/action.js';
import { Button } from './ui/button.js';
import { Dialog } from './ui/dialog.js';
import { IssuedKey } from './ui/issued-key.js';
import { Page } from './ui/page.js';
import { Boundary, Empty, Failed, Loading } from './ui/states.js';

const routes: readonly [path: string, needs: Permission | undefined, page: ComponentType][] = [
  ['/', 'calls', Overview],
  ['/calls', 'calls', lazy(() => import('./calls/calls-page.js'))],
  ['/runs', 'calls', lazy(() => import('./calls/runs-page.js'))],
  ['/approvals', 'waiting', lazy(() => import('./calls/approvals-page.js'))],
  ['/tools', 'read', lazy(() => import('./tools/tools-page.js'))],
  ['/tools/:name/:tab?', 'read', lazy(() => import('./tools/tool-page.js'))],
  ['/import', 'change', lazy(() => import('./tools/import-page.js'))],
  ['/playground/:tab?', undefined, lazy(() => import('./playground/playground-page.js'))],
  ['/access/:tab?', 'read', lazy(() => import('./access/access-page.js'))],
  ['/upstreams', 'read', lazy(() => import('./settings/upstreams-page.js'))],
  ['/agents', 'read', lazy(() => import('./settings/agents-page.js'))],
  ['/history/:tab?', 'read', lazy(() => import('./settings/history-page.js'))],
  ['/preview', 'read', lazy(() => import('./editing/preview-page.js'))],
  ['/edit/:section/:name?', 'change', lazy(() => import('./editing/edit-page.js'))],
];

/** Returns why a link or the company's provider did not sign in, if it did not. */
async function start(): Promise<Error | undefined> {
  const token = /^#link=(.+)/.exec(location.hash)?.[1];
  if (token) history.replaceState(null, '', location.pathname);
  const refusal = token
    ? await send({ path: '/auth/link', body: { token } }).then(
        () => undefined,
        (error: Error) => error,
      )
    : undefined;
  const state = await send<SignInState>({ path: '/auth/state' });
  returnToPage();
  signIn.set(state);
  return refusal ?? (state.failure && new ApiError(state.failure));
}

export function App(): ReactNode {
  const state = useStore(signIn);
  const [error, setError] = useState<Error>();
  useStore(language);
  useEffect(() => void start().then(setError, setError), []);

  if (!state)
    return (
      <main className="centered">
        {error ? <Failed error={error} retry={() => location.reload()} /> : <Loading />}
      </main>
    );
  if (!state.session)
    return (
      <main className="centered">
        <SignIn refusal={error} />
      </main>
    );
  return (
    <Shell session={state.session}>
      <Suspense fallback={<Loading />}>
        <Switch>
          {!may('calls') && (
            <Route path="/">
              <Redirect to={may('waiting') ? '/approvals' : '/playground'} replace />
            </Route>
          )}
          {routes.map(([path, needs, Content]) => (
            <Route key={path} path={path}>
              <Boundary key={path}>
                {may(needs) ? (
                  <Content />
                ) : (
                  <Page title={t('Locked')}>
                    <Empty title={lockOf(needs)} />
                  </Page>
                )}
              </Boundary>
            </Route>
          ))}
          <Route>
            <Page title={t('There is no such page')} />
          </Route>
        </Switch>
      </Suspense>
      <ActionDialog />
      <IssuedKey />
      {state.failure && (
        <Dialog title={t('That sign-in failed')} onClose={() => signIn.set({ ...state, failure: undefined })}>
          <Failed error={error} />
          <p>{t('You are still signed in as {name}.', { name: state.session.principal })}</p>
          <div className="row end">
            <Button onClick={() => signIn.set({ ...state, failure: undefined })}>{t('Close')}</Button>
          </div>
        </Dialog>
      )}
      {state.replacedBy && (
        <Dialog
          title={t('Another tab has signed in as {name}', { name: state.replacedBy })}
          onClose={() => location.reload()}
        >
          <p>
            {t('Your unsaved edits are here again when you next sign in as {name} in this tab.', {
              name: state.session.principal,
            })}
          </p>
          <div className="row end">
            <Button kind="primary" onClick={() => location.reload()}>
              {t('Go on as {name}', { name: state.replacedBy })}
            </Button>
          </div>
        </Dialog>
      )}
      {/* Over the page, so that nothing typed there is lost. */}
      {state.ended && !state.replacedBy && (
        <Dialog title={t('Your session has ended')} onClose={() => signIn.set({ ...state, ended: false })}>
          <SignIn />
        </Dialog>
      )}
    </Shell>
  );
}
