import type { ReactNode } from 'react';
import { Link, useLocation } from 'wouter';
import type { WhoAmI } from '#contracts';
import { useAsk } from './api/hooks.js';
import { may, type Permission } from './api/permissions.js';
import { language, t, type Phrase } from './i18n/index.js';
import mark from './mark.svg';
import { preference, useStore } from './store.js';
import { Button } from './ui/button.js';
import { Failed } from './ui/states.js';
import { Toasts } from './ui/toast.js';
import { WriteFaultBanner } from './write-fault.js';

const theme = preference(
  'data-theme',
  ['light', 'dark'],
  matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light',
);

const places: readonly [path: string, name: Phrase, needs: Permission | undefined, within: RegExp][] = [
  ['/', 'Overview', 'calls', /^\/$/],
  ['/calls', 'Calls', 'calls', /^\/(calls|runs)/],
  ['/approvals', 'Approvals', 'waiting', /^\/approvals/],
  ['/tools', 'Tools', 'read', /^\/(tools|import|edit\/tools)/],
  ['/playground', 'Playground', undefined, /^\/playground/],
  ['/access', 'Access', 'read', /^\/(access|edit\/(roles|principals|sso))/],
  ['/upstreams', 'Upstreams', 'read', /^\/(edit\/)?upstreams/],
  ['/agents', 'Agents', 'read', /^\/(edit\/)?agents/],
  ['/history', 'History', 'read', /^\/history/],
];

export function Preferences(): ReactNode {
  const [isEnglish, isDark] = [useStore(language) === 'en', useStore(theme) === 'dark'];
  return (
    <div className="row">
      <Button kind="quiet" onClick={() => language.set(isEnglish ? 'zh-CN' : 'en')}>
        <span lang={isEnglish ? 'zh-CN' : 'en'}>{isEnglish ? '中文' : 'English'}</span>
      </Button>
      <Button kind="quiet" onClick={() => theme.set(isDark ? 'light' : 'dark')}>
        {t(isDark ? 'Light' : 'Dark')}
      </Button>
    </div>
  );
}

export function Shell({ session, children }: { session: WhoAmI; children: ReactNode }): ReactNode {
  const [here] = useLocation();
  const signOut = useAsk();
  return (
    <div className="shell">
      <a className="skip button" href="#content">
        {t('Skip to the content')}
      </a>
      <header className="sidebar">
        <span className="brand">
          <img src={mark} alt="" />
          Toolgate
        </span>
        <nav aria-label={t('Pages')}>
          {places
            .filter(([, , needs]) => may(needs))
            .map(([path, name, , within]) => (
              <Link key={path} href={path} aria-current={within.test(here) ? 'page' : undefined}>
                {t(name)}
              </Link>
            ))}
        </nav>
        <div className="account">
          <strong className="clip" title={session.principal}>
            {session.principal}
          </strong>
          <span className="muted">{session.roles.join(', ') || t('No roles')}</span>
          <Preferences />
          <Button
            kind="quiet"
            onClick={() =>
              signOut.mutate(
                { method: 'DELETE', path: '/api/session' },
                {
                  onSuccess() {
                    sessionStorage.clear();
                    location.assign('/');
                  },
                },
              )
            }
          >
            {t('Sign out')}
          </Button>
          <Failed error={signOut.error} />
        </div>
      </header>
      <main id="content" tabIndex={-1}>
        <WriteFaultBanner />
        {children}
      </main>
      <Toasts />
    </div>
  );
}
