import { Component, type ReactNode } from 'react';
import { ApiError, NoAnswer, problemsIn } from '../api/client.js';
import { t } from '../i18n/index.js';
import { worded } from '../i18n/worded.js';
import { Button } from './button.js';

export const Loading = (): ReactNode => (
  <p className="empty loading" role="status">
    {t('Loading…')}
  </p>
);

export function Empty({ title, children }: { title?: string; children?: ReactNode }): ReactNode {
  return (
    <div className="empty">
      <strong>{title}</strong>
      {children}
    </div>
  );
}

export function Failed({ error, retry }: { error?: Error | null; retry?: () => unknown }): ReactNode {
  if (!error) return null;
  const problems = problemsIn(error);
  return (
    <div role="alert" className="notice bad">
      {problems.length === 0 ? (
        <p>{error instanceof ApiError ? worded(error.failure) : error.message}</p>
      ) : (
        <ul>
          {problems.map((problem) => (
            <li key={problem.path + problem.message}>
              <code>{problem.path}</code> {worded(problem)}
            </li>
          ))}
        </ul>
      )}
      {retry && <Button onClick={() => void retry()}>{t('Try again')}</Button>}
    </div>
  );
}

/** For a request that changes something, and is safe to repeat. */
export function NotDone({ error }: { error?: Error | null }): ReactNode {
  if (!(error instanceof NoAnswer)) return <Failed error={error} />;
  return (
    <p role="alert" className="notice warn">
      {t('No answer came, so this may or may not have been done. Trying again will not do it twice.')}
    </p>
  );
}

interface Query<T> {
  readonly data: T | undefined;
  readonly error: Error | null;
  refetch(): unknown;
}

/** What was loaded earlier stays under the error of a later try. */
export function Loaded<T>({
  query,
  children,
}: {
  query: Query<T>;
  children: (data: T) => ReactNode;
}): ReactNode {
  return (
    <>
      <Failed error={query.error} retry={() => query.refetch()} />
      {query.data === undefined ? !query.error && <Loading /> : children(query.data)}
    </>
  );
}

/** For a fault of the console's own, or a page whose script went with an upgrade. */
export class Boundary extends Component<{ children: ReactNode }, { error?: Error }> {
  override state: { error?: Error } = {};

  static getDerivedStateFromError(error: Error): object {
    return { error };
  }

  override render(): ReactNode {
    return this.state.error ? (
      <div className="page">
        <Failed error={this.state.error} retry={() => location.reload()} />
      </div>
    ) : (
      this.props.children
    );
  }
}
