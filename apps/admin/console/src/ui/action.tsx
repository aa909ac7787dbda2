import { useState, type ReactNode } from 'react';
import type { ChangeEvent } from '#contracts';
import { objectIn, textIn, type JsonObject } from '#kernel';
import { ApiError, codeIn, NoAnswer, problemsIn, send, type Request } from '../api/client.js';
import { queries, useGet } from '../api/hooks.js';
import { DraftContext, useNewDraft } from './draft.js';
import { when } from '../i18n/format.js';
import { t } from '../i18n/index.js';
import { word } from '../i18n/words.js';
import { Store, useStore } from '../store.js';
import { Button, type ButtonProps } from './button.js';
import { Dialog } from './dialog.js';
import { Form } from './form.js';
import { NotDone } from './states.js';
import { toast } from './toast.js';

interface Spec<T = never> extends Pick<ButtonProps, 'kind'> {
  readonly name: string;
  /** A function is given what was typed into the dialog's fields. */
  readonly request: Request | ((typed: JsonObject) => Request);
  /** With a question, nothing is sent until it is confirmed. */
  readonly question?: string;
  /** All that follows from it, or what to fill in first. */
  readonly children?: ReactNode;
  /** Shown with a conflict: how things stand now. */
  readonly whatHappened?: ReactNode;
  readonly onDone?: (answer: T) => void;
}

/** As it was when its button was pressed. It lives above the pages, so no refresh closes it or changes what it sends. */
const opened = new Store<{ spec: Spec; error?: Error; key: number } | undefined>(undefined);
let openings = 0;

export const openAction = (spec: Spec, error?: Error): void => opened.set({ spec, error, key: ++openings });

/** Returns why it was not done, if it was not. */
async function perform({ name, request, onDone }: Spec, typed: JsonObject = {}): Promise<Error | undefined> {
  try {
    const answer = await send<never>(typeof request === 'function' ? request(typed) : request);
    if (onDone) onDone(answer);
    else toast(t('Done: {name}', { name }));
    return undefined;
  } catch (error) {
    return error as Error;
  } finally {
    void queries.invalidateQueries();
  }
}

/** A button that changes something. */
export function Action<T>({
  needs,
  locked,
  ...spec
}: Spec<T> & Pick<ButtonProps, 'needs' | 'locked'>): ReactNode {
  const [busy, setBusy] = useState(false);
  async function act(): Promise<void> {
    if (spec.question) return openAction(spec);
    setBusy(true);
    const error = await perform(spec);
    // A double click must not land on the button that takes this one's place.
    setTimeout(() => setBusy(false), 500);
    return error && openAction(spec, error);
  }
  return (
    <Button {...{ needs, locked, busy }} kind={spec.kind} onClick={() => void act()}>
      {spec.name}
    </Button>
  );
}

export function ActionDialog(): ReactNode {
  const open = useStore(opened);
  return open && <Asking key={open.key} id={open.key} spec={open.spec} refusal={open.error} />;
}

function Asking({ id, spec, refusal }: { id: number; spec: Spec; refusal?: Error }): ReactNode {
  const { name, kind, question, children, whatHappened } = spec;
  const [{ error, busy }, setState] = useState({ error: refusal, busy: false });
  const [wasLost, setLost] = useState(refusal instanceof NoAnswer);
  const draft = useNewDraft({}, problemsIn(error ?? null));
  const close = (): void => (opened.value?.key === id ? opened.set(undefined) : undefined);
  const isStale = codeIn(error) === 'conflict';
  async function act(): Promise<void> {
    if (busy || isStale) return;
    setState({ error, busy: true });
    const failed = await perform(spec, draft.value);
    setState({ error: failed, busy: false });
    if (failed instanceof NoAnswer) setLost(true);
    if (!failed) close();
    // Closed while it waited, and the refusal must still be seen.
    else if (opened.value?.key !== id) openAction(spec, failed);
  }
  return (
    <Dialog
      title={
        isStale ? t(wasLost ? 'Not done again: {name}' : 'Not done: {name}', { name }) : (question ?? name)
      }
      onClose={close}
    >
      <DraftContext value={draft}>
        <Form className="stack" onSubmit={() => void act()}>
          {!isStale && children}
          {isStale && wasLost ? (
            <p role="alert">{t('Your first try may have gone through. This is how things stand:')}</p>
          ) : (
            <NotDone error={error} />
          )}
          {isStale && (whatHappened ?? <LatestChange error={error} />)}
          <div className="row end">
            <Button onClick={close}>{error ? t('Close') : t('Cancel')}</Button>
            {!isStale && (
              <Button submit kind={kind === 'danger' ? 'danger' : 'primary'} busy={busy}>
                {name}
              </Button>
            )}
          </div>
        </Form>
      </DraftContext>
    </Dialog>
  );
}

/** The change that a conflict names. */
export function LatestChange({ error }: { error?: Error | null }): ReactNode {
  const id = error instanceof ApiError && textIn(objectIn(error.failure.details).change);
  const change = useGet<ChangeEvent>(id && `/api/changes/${id}`).data;
  if (!change) return null;
  const { kind, action, version, actor, at, after } = change;
  const { percent } = objectIn(after);
  const what = [
    word(kind),
    version && `v${version}`,
    word(action),
    action === 'advanced' && `${Number(percent)}%`,
  ];
  return (
    <p>
      <strong>{what.filter(Boolean).join(' · ')}</strong> · {actor} · {when(at)} ·{' '}
      <a target="_blank" href={`/history?change=${change.id}`}>
        {t('See what changed')}
      </a>
      {kind === 'key' &&
        action === 'created' &&
        ` ${t('A key cannot be shown again. If nobody has it, revoke it.')}`}
    </p>
  );
}
