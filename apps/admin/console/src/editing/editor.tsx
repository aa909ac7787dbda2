import { useEffect, useState, type ReactNode } from 'react';
import { useLocation } from 'wouter';
import type { ApplyReport, ChangeReport, Preview } from '#contracts';
import { objectIn, textIn, writeJson, type JsonObject, type Problem } from '#kernel';
import { ApiError, NoAnswer, problemsIn, withQuery } from '../api/client.js';
import { useAsk, useChange } from '../api/hooks.js';
import { t } from '../i18n/index.js';
import { worded } from '../i18n/worded.js';
import type { Store } from '../store.js';
import { Button } from '../ui/button.js';
import { Code } from '../ui/code.js';
import { DraftContext, useNewDraft } from '../ui/draft.js';
import { JsonField, TextField } from '../ui/fields.js';
import { Form } from '../ui/form.js';
import { NotDone } from '../ui/states.js';
import { toast } from '../ui/toast.js';
import { Conflict, isUnreached, Mends, Origin } from './notices.js';
import { PreviewReport } from './preview-report.js';
import { applyCommand, EndedRollouts, endsRollout, Warnings } from './reports.js';
import type { Section } from './sections.js';
import type { Start } from './unsaved.js';

interface EditorProps {
  readonly section: Section;
  readonly sectionKey: string;
  readonly name?: string;
  readonly start: Start;
  readonly unsaved: Store<Start | undefined>;
  /** Reads the entry again, and makes the same edits on that. */
  readonly reopen: (typed: JsonObject, served?: boolean) => void;
}

const insideEntry = (problems: readonly Problem[]): Problem[] =>
  problems.map((problem) => ({ ...problem, path: problem.path.replace(/^\w+\[0\]\.?/, '') }));

/** A rule that can never apply, or the end of a rollout, is shown before it is saved. */
const needsLook = ({ warnings, changes }: ChangeReport): boolean =>
  warnings.some(isUnreached) || changes.some(endsRollout);

export function Editor({ section, sectionKey, name, start, unsaved, reopen }: EditorProps): ReactNode {
  const [, navigate] = useLocation();
  const [asJson, setAsJson] = useState(start.asJson ?? false);
  const [save, check, preview] = [useChange<ApplyReport>(), useAsk<ChangeReport>(), useAsk<Preview>()];
  const error = save.error ?? check.error;
  const wasLost = save.error instanceof NoAnswer;
  const problems = insideEntry(problemsIn(error));
  const draft = useNewDraft(start.typed ?? start.entry, problems, start.unreadable);
  const { value: typed, unreadable, ifReadable } = draft;
  // The JSON view is the entry as it stands, and hides nothing.
  const entry = (asJson ? undefined : section.toSave?.(typed)) ?? typed;
  const [body, draftName] = [{ [sectionKey]: [entry] }, textIn(typed.name)];
  const isDirty = writeJson(typed) !== writeJson(start.entry) || Object.keys(unreadable).length > 0;
  const checked = writeJson(check.variables?.body ?? null) === writeJson(body) ? check.data : undefined;
  const warnings = checked && insideEntry(checked.warnings);
  useEffect(() => {
    unsaved.set(isDirty ? { ...start, typed, unreadable, asJson, clashes: undefined } : undefined);
  }, [typed, unreadable, asJson]);
  useEffect(() => {
    const warn = (event: Event): void => event.preventDefault();
    if (isDirty && section.withoutSecrets) addEventListener('beforeunload', warn);
    return () => removeEventListener('beforeunload', warn);
  }, [isDirty]);
  const leave = (to: string): void => {
    unsaved.set(undefined);
    navigate(section.placeOf(to));
  };
  const done = (said: string): void => {
    toast(said);
    leave(draftName);
  };

  // Under another name, anything that was ever stored there is someone else's work.
  const saveOver = (
    revision = draftName === name ? (save.data?.revision ?? start.revision) : 0,
    again = false,
  ): void => {
    const loss = section.loss?.(typed, start);
    if (loss && !confirm(loss)) return;
    check.reset();
    save.mutate(
      { path: withQuery('/api/apply', { ifUnchangedSince: String(revision), again }), body },
      {
        onSuccess({ changes, warnings: [first], drift: [drift] }) {
          if (drift?.kind === 'rolled_back') return;
          const held =
            drift &&
            drift.kind !== 'rolling_out' &&
            t('v{version} is held until you release it', { version: drift.version });
          const said = [
            changes.length === 0 && !wasLost ? t('Nothing changed') : t('Saved {name}', { name: draftName }),
            held,
            first && worded(first),
          ];
          done(said.filter(Boolean).join(' · '));
        },
      },
    );
  };
  const dryRun = (then: (report: ChangeReport) => void): void => {
    for (const earlier of [save, preview]) earlier.reset();
    check.mutate({ path: '/api/apply?dryRun=true', body }, { onSuccess: then });
  };
  const submit = (): void => {
    if (save.isPending || check.isPending) return;
    if (name && !isDirty && !start.retired) leave(name);
    // If the first try went through, saving again changes nothing, and says how things stand.
    else if (wasLost)
      dryRun((report) =>
        report.changes.length === 0 ? saveOver(report.revision) : needsLook(report) || saveOver(),
      );
    else if ((sectionKey === 'roles' || typed.release) && !checked)
      dryRun((report) => needsLook(report) || saveOver());
    else saveOver();
  };
  const rolledBack = save.data?.drift.find(({ kind }) => kind === 'rolled_back');
  const conflict =
    error instanceof ApiError && error.failure.code === 'conflict' ? objectIn(error.failure.details) : {};

  return (
    <DraftContext value={draft}>
      <Form className="stack narrow" onSubmit={ifReadable(submit)}>
        <div className="row">
          <Button pressed={!asJson} onClick={ifReadable(() => setAsJson(false))}>
            {t('Form')}
          </Button>
          <Button pressed={asJson} onClick={ifReadable(() => setAsJson(true))}>
            {t('All fields, as JSON')}
          </Button>
        </div>
        <Origin start={start} onServed={ifReadable(() => reopen(typed, true))} />
        <div className="fields">
          {asJson ? (
            <JsonField at={[]} label={t('Manifest entry')} />
          ) : (
            <>
              <TextField at="name" label={t('Name')} readOnly={Boolean(name)} />
              <section.Fields />
            </>
          )}
        </div>
        {conflict.revision ? (
          <Conflict
            error={error}
            takenName={draftName === name ? undefined : draftName}
            onGoOn={ifReadable(() =>
              draftName === name ? reopen(typed) : saveOver(Number(conflict.revision)),
            )}
          />
        ) : (
          <NotDone
            error={
              problems.length > 0
                ? new ApiError({ code: 'invalid_request', message: '', details: { problems } })
                : (error ?? preview.error)
            }
          />
        )}
        {rolledBack && save.data && (
          <div role="alert" className="notice warn">
            <p>
              {t('This is the same as version {version}, which was rolled back, so no version was made.', {
                version: rolledBack.version,
              })}
            </p>
            <Button kind="danger" onClick={ifReadable(() => saveOver(save.data.revision, true))}>
              {t('Make it a new version all the same')}
            </Button>
          </div>
        )}
        {checked && <EndedRollouts changes={checked.changes} />}
        {warnings && <Warnings problems={warnings} />}
        {warnings && !asJson && <Mends warnings={warnings} />}
        {checked && preview.data && <PreviewReport preview={preview.data} manifest={body} />}
        <div className="row">
          <Button submit kind="primary" busy={save.isPending}>
            {checked && needsLook(checked) ? t('Save it as it is') : t('Save')}
          </Button>
          <Button
            busy={check.isPending || preview.isPending}
            onClick={ifReadable(() =>
              dryRun(() => section.previews && preview.mutate({ path: '/api/preview', body })),
            )}
          >
            {section.previews ? t('Preview against recorded calls') : t('Check')}
          </Button>
          <Button kind="quiet" onClick={() => leave(name ?? '')}>
            {t('Cancel')}
          </Button>
        </div>
        <details>
          <summary>{t('The same as an API call')}</summary>
          <Code text={applyCommand(sectionKey, entry)} />
        </details>
      </Form>
    </DraftContext>
  );
}
