import { useQuery } from '@tanstack/react-query';
import { useEffect, useState, type ReactNode } from 'react';
import { useLocation, useParams } from 'wouter';
import type { ChangeReport, Preview } from '#contracts';
import { objectIn, textIn, writeJson, type JsonObject, type Problem } from '#kernel';
import { ApiError, problemsIn, send, withQuery } from '../api/client.js';
import { useAsk, useChange } from '../api/hooks.js';
import { t } from '../i18n/index.js';
import { Button } from '../ui/button.js';
import { Code } from '../ui/code.js';
import { Form } from '../ui/form.js';
import { Page } from '../ui/page.js';
import { Failed, Loaded } from '../ui/states.js';
import { toast } from '../ui/toast.js';
import { DraftContext, useNewDraft } from './draft.js';
import { JsonField, TextField } from './fields.js';
import { applyCommand, PreviewReport, Warnings } from './reports.js';
import { sections, type Opened, type Section } from './sections.js';

interface Start extends Opened {
  /** Read before the entry, so that no change can fall between the two. */
  readonly revision: number;
  readonly typed?: JsonObject;
}

/** Edits that were left unsaved, by their page. They are there again when the person comes back. */
const unsaved = new Map<string, Start>();

export default function EditPage(): ReactNode {
  const { section: key = '', name } = useParams();
  const section = Object.hasOwn(sections, key) ? sections[key] : undefined;
  const [here] = useLocation();
  const start = useQuery({
    queryKey: ['edit', key, name],
    queryFn: async (): Promise<Start> =>
      unsaved.get(here) ?? {
        revision: (await send<Start>({ path: '/api/status' })).revision,
        ...(name && section ? await section.open(name) : { entry: section?.blank ?? {} }),
      },
    staleTime: 'static',
    gcTime: 0,
  });
  if (!section) return <Page title={t('There is no such page')} />;
  return (
    <Page title={name ? t('Edit {name}', { name }) : t(section.newTitle)}>
      <Loaded query={start}>
        {(found) => <Editor key={`${key} ${name}`} {...{ section, name }} sectionKey={key} start={found} />}
      </Loaded>
    </Page>
  );
}

const insideEntry = (problems: readonly Problem[]): Problem[] =>
  problems.map(({ path, message }) => ({ path: path.replace(/^\w+\[0\]\.?/, ''), message }));

function Editor({
  section,
  sectionKey,
  name,
  start,
}: {
  section: Section;
  sectionKey: string;
  name?: string;
  start: Start;
}): ReactNode {
  const [here, navigate] = useLocation();
  const [asJson, setAsJson] = useState(false);
  const [save, check, preview] = [useChange<ChangeReport>(), useAsk<ChangeReport>(), useAsk<Preview>()];
  const error = save.error ?? check.error;
  const problems = insideEntry(problemsIn(error));
  const draft = useNewDraft(start.typed ?? start.entry, problems);
  const [text, draftName] = [writeJson(draft.value), textIn(draft.value.name)];
  const [checkedText, setCheckedText] = useState('');
  const body = { [sectionKey]: [draft.value] };
  const isDirty = text !== writeJson(start.entry);
  useEffect(() => {
    const warn = (event: Event): void => event.preventDefault();
    if (isDirty) addEventListener('beforeunload', warn);
    return () => removeEventListener('beforeunload', warn);
  }, [isDirty]);
  useEffect(() => {
    if (isDirty) unsaved.set(here, { ...start, typed: draft.value });
    else unsaved.delete(here);
  }, [text]);
  const leave = (to: string): void => {
    unsaved.delete(here);
    navigate(section.placeOf(to));
  };

  const { ifReadable } = draft;
  // Under another name, anything that was ever stored there is someone else's work.
  const saveOver = (revision = draftName === name ? start.revision : 0): void => {
    if (name && !isDirty) return leave(name);
    const loss = start.loss?.(draft.value);
    if (loss && !confirm(loss)) return undefined;
    check.reset();
    return save.mutate(
      { path: `/api/apply?ifUnchangedSince=${revision}`, body },
      {
        onSuccess({ changes, warnings }) {
          toast(
            changes.length === 0
              ? t('Nothing changed')
              : [t('Saved {name}', { name: draftName }), warnings[0]?.message].filter(Boolean).join(' · '),
          );
          leave(draftName);
        },
      },
    );
  };
  const tryOut = (): void => {
    for (const earlier of [save, preview]) earlier.reset();
    setCheckedText(text);
    check.mutate(
      { path: '/api/apply?dryRun=true', body },
      {
        onSuccess: () => section.previews && preview.mutate({ path: '/api/preview', body }),
      },
    );
  };
  const conflict =
    error instanceof ApiError && error.failure.code === 'conflict' ? objectIn(error.failure.details) : {};

  return (
    <DraftContext value={draft}>
      <Form className="stack narrow" onSubmit={ifReadable(saveOver)}>
        <div className="row">
          <Button pressed={!asJson} onClick={ifReadable(() => setAsJson(false))}>
            {t('Form')}
          </Button>
          <Button pressed={asJson} onClick={ifReadable(() => setAsJson(true))}>
            {t('All fields, as JSON')}
          </Button>
          <span className="muted">{start.note}</span>
        </div>
        {start.typed && (
          <p className="notice warn">{t('These are your unsaved changes. Cancel discards them.')}</p>
        )}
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
          <div role="alert" className="notice bad">
            <p>
              {draftName === name
                ? t(
                    '{actor} changed this while you were editing. Nothing was saved, and what you typed is still here.',
                    { actor: textIn(conflict.actor) },
                  )
                : t('The name {name} is, or once was, in use. Nothing was saved.', { name: draftName })}
            </p>
            <div className="row">
              <a
                className="button"
                target="_blank"
                href={withQuery('/history', { kind: textIn(conflict.kind), name: draftName })}
              >
                {t('See what changed')}
              </a>
              <Button kind="danger" onClick={ifReadable(() => saveOver(Number(conflict.revision)))}>
                {t('Replace it with mine')}
              </Button>
            </div>
          </div>
        ) : (
          <Failed
            error={
              problems.length > 0
                ? new ApiError({ code: 'invalid_request', message: '', details: { problems } })
                : (error ?? preview.error)
            }
          />
        )}
        {checkedText === text && check.data && <Warnings problems={insideEntry(check.data.warnings)} />}
        {checkedText === text && preview.data && <PreviewReport preview={preview.data} />}
        <div className="row">
          <Button submit kind="primary" busy={save.isPending}>
            {t('Save')}
          </Button>
          <Button busy={check.isPending || preview.isPending} onClick={ifReadable(tryOut)}>
            {section.previews ? t('Preview against recorded calls') : t('Check')}
          </Button>
          <Button kind="quiet" onClick={() => leave(name ?? '')}>
            {t('Cancel')}
          </Button>
        </div>
        <details>
          <summary>{t('The same as an API call')}</summary>
          <Code text={applyCommand(sectionKey, draft.value)} />
        </details>
      </Form>
    </DraftContext>
  );
}
