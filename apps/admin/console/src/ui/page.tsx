import { useEffect, type ReactNode } from 'react';
import { Link, useLocation, useSearchParams } from 'wouter';
import { t } from '../i18n/index.js';
import { toneOf, word } from '../i18n/words.js';
import { Button } from './button.js';

interface PageProps {
  readonly title: string;
  readonly beside?: ReactNode;
  readonly actions?: ReactNode;
  readonly tabs?: readonly (readonly [path: string, name: string])[];
  readonly panel?: ReactNode;
  readonly children?: ReactNode;
}

export function Page({ title, beside, actions, tabs, panel, children }: PageProps): ReactNode {
  const [here] = useLocation();
  useEffect(() => void (document.title = `${title} · Toolgate`), [title]);
  return (
    <div className={panel ? 'split' : undefined}>
      <div className="page stack">
        <div className="row spread heading">
          <div className="row">
            <h1>{title}</h1>
            {beside}
          </div>
          <div className="row">{actions}</div>
        </div>
        {tabs && (
          <nav className="tabs" aria-label={title}>
            {tabs.map(([path, name]) => (
              <Link key={path} href={path} aria-current={path === here ? 'page' : undefined}>
                {name}
              </Link>
            ))}
          </nav>
        )}
        {children}
      </div>
      {panel}
    </div>
  );
}

export function Section({
  title,
  actions,
  children,
}: {
  title: string;
  actions?: ReactNode;
  children: ReactNode;
}): ReactNode {
  return (
    <section className="stack tight">
      <div className="row spread">
        <h2>{title}</h2>
        {actions && <div className="row">{actions}</div>}
      </div>
      {children}
    </section>
  );
}

/** Beside a list, which stays usable. */
export function Panel({
  title,
  onClose,
  children,
}: {
  title: string;
  onClose: () => void;
  children: ReactNode;
}): ReactNode {
  return (
    <aside className="panel stack" aria-label={title}>
      <div className="row spread">
        <h2 className="title">{title}</h2>
        <Button kind="quiet" onClick={onClose}>
          {t('Close')} <kbd>Esc</kbd>
        </Button>
      </div>
      {children}
    </aside>
  );
}

export const Badge = ({ state }: { state: string }): ReactNode => (
  <span className={`badge ${toneOf(state)}`}>{word(state)}</span>
);

/** Leaves out those without a value. */
export function Facts({
  facts,
}: {
  facts: readonly (readonly [name: string, value: ReactNode])[];
}): ReactNode {
  return (
    <dl className="facts">
      {facts
        .filter(([, value]) => Boolean(value))
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

export type SetQuery = (changes: Record<string, string | undefined>, replace?: boolean) => void;

/** Filters and the open row live in the URL, so that a link shows the same. */
export function useUrlQuery(): [URLSearchParams, SetQuery] {
  const [query, setQuery] = useSearchParams();
  const change: SetQuery = (changes, replace) => {
    const next = new URLSearchParams(location.search);
    for (const [name, value] of Object.entries(changes)) {
      if (value) next.set(name, value);
      else next.delete(name);
    }
    setQuery(next, { replace });
  };
  return [query, change];
}
