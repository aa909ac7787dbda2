import { useState, type ReactNode } from 'react';
import { useLocation } from 'wouter';
import type { ImportReport, UpstreamView } from '#contracts';
import { decodeText, formatBytes, limits, textIn, writeJson } from '#kernel';
import { problemsIn } from '../api/client.js';
import { useAll, useAsk, useChange } from '../api/hooks.js';
import { DraftContext, focusFault, useNewDraft } from '../ui/draft.js';
import { ListField, SelectField, TextField } from '../ui/fields.js';
import { Warnings } from '../editing/reports.js';
import { t } from '../i18n/index.js';
import { worded } from '../i18n/worded.js';
import { Button } from '../ui/button.js';
import { Form, Labelled, named } from '../ui/form.js';
import { Badge, Page, Section, useUrlQuery } from '../ui/page.js';
import { Empty, Failed, Loaded } from '../ui/states.js';
import { ShowMore, Table } from '../ui/table.js';
import { toast } from '../ui/toast.js';

export default function ImportPage(): ReactNode {
  const add = <Button href="/edit/upstreams">{t('New upstream')}</Button>;
  return (
    <Page title={t('Import tools')} actions={add}>
      <Loaded query={useAll<UpstreamView>('/api/upstreams')}>
        {(all) => {
          const upstreams = all.filter(({ kind }) => kind !== 'model');
          return upstreams.length > 0 ? (
            <Importer upstreams={upstreams} />
          ) : (
            <Empty title={t('First add the upstream that the tools will call')} />
          );
        }}
      </Loaded>
    </Page>
  );
}

function Importer({ upstreams }: { upstreams: readonly UpstreamView[] }): ReactNode {
  const review = useAsk<ImportReport>();
  const draft = useNewDraft(
    { upstream: useUrlQuery()[0].get('upstream') ?? upstreams[0]?.name ?? '' },
    problemsIn(review.error),
  );
  const [file, setFile] = useState<{ text?: string; fault?: string }>({});
  const [reviewed, setReviewed] = useState('');
  const { upstream: chosen, ...options } = draft.value;
  const name = textIn(chosen);
  const isHttp = upstreams.find((upstream) => upstream.name === name)?.kind === 'http';
  const request = {
    path: `/api/upstreams/${encodeURIComponent(name)}/import`,
    body: { ...options, document: isHttp ? file.text : undefined },
  };

  async function load(picked: File | undefined): Promise<void> {
    review.reset();
    if (!picked) return setFile({});
    if (picked.size > limits.importBytesMax)
      return setFile({
        fault: t('The file is larger than {size}.', { size: formatBytes(limits.importBytesMax) }),
      });
    const read = decodeText(new Uint8Array(await picked.arrayBuffer()), picked.name);
    return setFile(read.ok ? { text: read.value } : { fault: worded(read.error) });
  }
  function submit(): void {
    if (isHttp && file.fault) return focusFault();
    setReviewed(writeJson(draft.value));
    review.mutate({ ...request, body: { ...request.body, dryRun: true } });
  }

  return (
    <DraftContext value={draft}>
      <Form className="stack narrow" onSubmit={submit}>
        <div className="fields">
          <SelectField
            at="upstream"
            label={t('Upstream')}
            choices={named(upstreams.map((upstream) => upstream.name))}
            hint={isHttp ? undefined : t('An MCP server lists its own tools.')}
          />
          {isHttp && (
            <Labelled
              label={t('OpenAPI document')}
              hint={t('YAML or JSON, from Swagger 2 to OpenAPI 3.1.')}
              faults={file.fault ? [file.fault] : []}
            >
              {(control) => (
                <input
                  {...control}
                  required
                  type="file"
                  onChange={(event) => void load(event.target.files?.[0])}
                />
              )}
            </Labelled>
          )}
          <TextField
            at="prefix"
            label={t('Prefix of the names')}
            placeholder={review.data?.prefix}
            hint={t('By default as at the last import, or {name}.', { name: `${name}_` })}
          />
          <TextField
            at="group"
            label={t('Group')}
            placeholder={review.data?.group}
            hint={t('By default as at the last import, or {name}.', { name })}
          />
          {isHttp && <ListField at="include.tags" label={t('Only these tags')} />}
          <SelectField
            at="release"
            label={t('New tools')}
            choices={[
              ['', t('Are held, unless this is the first import')],
              ['now', t('Are released at once')],
              ['hold', t('Are held')],
            ]}
          />
        </div>
        <Failed error={review.error} />
        <div>
          <Button submit kind={review.data ? undefined : 'primary'} busy={review.isPending}>
            {t('Review')}
          </Button>
        </div>
      </Form>
      {review.data && reviewed === writeJson(draft.value) && (
        <Review key={review.submittedAt} report={review.data} {...request} />
      )}
    </DraftContext>
  );
}

const shownMax = 500;

interface Row {
  readonly source: string;
  readonly state: string;
  readonly name?: string;
  readonly held?: boolean;
}

function Review({
  report: { tools, leftOut, skipped, warnings, vanished, drift },
  path,
  body,
}: {
  report: ImportReport;
  path: string;
  body: object;
}): ReactNode {
  const [, navigate] = useLocation();
  const [left, setLeft] = useState<ReadonlySet<string>>(new Set(leftOut));
  const [shown, setShown] = useState(shownMax);
  const run = useChange<ImportReport>();
  const rows: Row[] = [...tools, ...leftOut.map((source) => ({ source, state: 'left_out' }))];
  const sources = rows.map(({ source }) => source);
  const isAsReviewed = left.size === leftOut.length && leftOut.every((source) => left.has(source));
  const kept = sources.filter((source) => !left.has(source));
  const toggle = (source: string): void =>
    setLeft(new Set(left.has(source) ? [...left].filter((other) => other !== source) : [...left, source]));
  const onSuccess = (report: ImportReport): void => {
    const n = report.tools.filter(({ held }) => held).length;
    toast(
      n > 0
        ? t('Imported. Held until you release them: {n}.', { n })
        : t('Imported. Whoever has a role that covers these tools can call them now.'),
    );
    navigate(n > 0 ? '/tools?state=held' : '/tools');
  };
  return (
    <Section
      title={t('Nothing has changed yet')}
      actions={
        <>
          <Button onClick={() => setLeft(new Set(left.size > 0 ? [] : sources))}>
            {left.size > 0 ? t('Select all') : t('Select none')}
          </Button>
          <Button
            kind="primary"
            locked={kept.length === 0 && t('No tool is selected')}
            busy={run.isPending}
            onClick={() =>
              run.mutate(
                { path, body: isAsReviewed ? body : { ...body, include: { tools: kept } } },
                { onSuccess },
              )
            }
          >
            {t('Import {n}', { n: kept.length })}
          </Button>
        </>
      }
    >
      <Failed error={run.error} />
      <p className="muted">
        {t('What is not marked as held is served at once. Later imports remember what you leave out.')}
      </p>
      <Table
        rows={rows.slice(0, shown)}
        keyOf={({ source }) => source}
        columns={[
          {
            name: t('Tool'),
            cell: ({ name, source }) => (
              <label className="choice">
                <input type="checkbox" checked={!left.has(source)} onChange={() => toggle(source)} />{' '}
                <code>{name ?? source}</code>
              </label>
            ),
          },
          { name: t('Source'), cell: ({ source }) => <code>{source}</code> },
          {
            name: t('State'),
            width: 180,
            cell: ({ state, held }) => (
              <>
                <Badge state={state} /> {held && <Badge state="held" />}
              </>
            ),
          },
        ]}
      />
      {rows.length > shown && <ShowMore onClick={() => setShown(shown + shownMax)} />}
      <Warnings
        problems={[
          ...tools.flatMap(({ name, lostEdits = [] }) =>
            lostEdits.map((edit) => ({
              path: name,
              message: t('cannot keep this edit, which blocks its release: {edit}', {
                edit: `${edit.path} (${worded(edit)})`,
              }),
            })),
          ),
          ...skipped.map(({ source, reason, wording }) => ({
            path: source,
            message: t('is skipped: {reason}', { reason: worded({ message: reason, wording }) }),
          })),
          ...vanished.map((name) => ({
            path: name,
            message: t('is no longer in the source, and stays as it is'),
          })),
          ...drift
            .filter(({ kind }) => kind === 'rolled_back')
            .map(({ tool, version }) => ({
              path: tool,
              message: t(
                'This is the same as version {version}, which was rolled back, so no version was made.',
                { version },
              ),
            })),
          ...warnings,
        ]}
      />
    </Section>
  );
}
