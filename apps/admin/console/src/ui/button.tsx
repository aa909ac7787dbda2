import { useId, type ReactNode } from 'react';
import { Link } from 'wouter';
import { lockOf, type Permission } from '../api/permissions.js';
import { t } from '../i18n/index.js';
import { toast } from './toast.js';

export interface ButtonProps {
  readonly children: ReactNode;
  readonly kind?: 'primary' | 'danger' | 'quiet';
  readonly needs?: Permission;
  /** Why it cannot be used now, besides a missing role. */
  readonly locked?: string | false;
  readonly busy?: boolean;
  readonly submit?: boolean;
  readonly href?: string;
  readonly pressed?: boolean;
  readonly onClick?: () => void;
}

/** A locked one can still take the focus, so that it can say why. */
export function Button({
  children,
  kind,
  needs,
  locked,
  busy,
  submit,
  href,
  pressed,
  onClick,
}: ButtonProps): ReactNode {
  const id = useId();
  const why = lockOf(needs) ?? locked;
  const className = `button ${kind ?? ''}`;
  if (why) {
    return (
      <span className="lock">
        <button type="button" className="button" aria-disabled aria-describedby={id}>
          {children}
        </button>
        <span role="tooltip" id={id}>
          {why}
        </span>
      </span>
    );
  }
  if (href)
    return (
      <Link className={className} href={href}>
        {children}
      </Link>
    );
  return (
    <button
      type={submit ? 'submit' : 'button'}
      className={className}
      aria-busy={busy}
      aria-pressed={pressed}
      onClick={(event) => (busy ? event.preventDefault() : onClick?.())}
    >
      {children}
    </button>
  );
}

export function Copy({ text }: { text: string }): ReactNode {
  // A browser has no clipboard on plain HTTP, but for this machine.
  const copy = async (): Promise<void> => navigator.clipboard.writeText(text);
  const told = (): Promise<void> =>
    copy().then(
      () => toast(t('Copied')),
      () => toast(t('The browser did not allow it. Select the text instead.')),
    );
  return (
    <Button kind="quiet" onClick={() => void told()}>
      {t('Copy')}
    </Button>
  );
}
