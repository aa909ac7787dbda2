import { useEffect, useId, useRef, useState, type ReactNode } from 'react';
import type { Request } from '../api/client.js';
import { useChange } from '../api/hooks.js';
import { t } from '../i18n/index.js';
import { Button, type ButtonProps } from './button.js';
import { Form } from './form.js';
import { Failed } from './states.js';
import { toast } from './toast.js';

interface DialogProps {
  readonly title: string;
  readonly children: ReactNode;
  readonly onClose: () => void;
}

export function Dialog({ title, children, onClose }: DialogProps): ReactNode {
  const [dialog, id] = [useRef<HTMLDialogElement>(null), useId()];
  useEffect(() => {
    const opener = document.activeElement;
    dialog.current?.showModal();
    dialog.current?.querySelector('input')?.focus();
    return () => (opener instanceof HTMLElement ? opener.focus() : undefined);
  }, [dialog]);
  return (
    <dialog ref={dialog} aria-labelledby={id} onClose={onClose}>
      <div className="stack">
        <h2 id={id}>{title}</h2>
        {children}
      </div>
    </dialog>
  );
}

interface ActionProps<T> extends Omit<ButtonProps, 'children' | 'onClick'> {
  readonly name: string;
  readonly request: Request;
  /** With a question, nothing is sent until it is confirmed. */
  readonly question?: string;
  /** What follows from it, or what to fill in first. */
  readonly children?: ReactNode;
  readonly onDone?: (answer: T) => void;
}

/** A button that changes something. */
export function Action<T>({
  name,
  request,
  question,
  children,
  onDone,
  ...button
}: ActionProps<T>): ReactNode {
  const [asking, setAsking] = useState(false);
  const change = useChange<T>();
  const close = (): void => {
    setAsking(false);
    change.reset();
  };
  const act = (): void =>
    change.mutate(request, {
      onSuccess(answer) {
        close();
        if (onDone) onDone(answer);
        else toast(t('Done: {name}', { name }));
      },
    });
  return (
    <>
      <Button {...button} busy={change.isPending} onClick={question ? () => setAsking(true) : act}>
        {name}
      </Button>
      {(asking || change.error) && (
        <Dialog title={question ?? name} onClose={close}>
          <Form className="stack" onSubmit={act}>
            {children}
            <Failed error={change.error} />
            <div className="row end">
              <Button onClick={close}>{t('Cancel')}</Button>
              <Button submit kind={button.kind === 'danger' ? 'danger' : 'primary'} busy={change.isPending}>
                {name}
              </Button>
            </div>
          </Form>
        </Dialog>
      )}
    </>
  );
}
