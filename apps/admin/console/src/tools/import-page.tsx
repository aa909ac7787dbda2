import { useState, type ReactNode } from 'react';
import type { ImportReport, UpstreamView } from '#contracts';
import { decodeText, formatBytes, limits, snakeCase, textIn, writeJson } from '#kernel';
import { problemsIn } from '../api/client.js';
import { useAll, useAsk } from '../api/hooks.js';
import { DraftContext, focusFault } from '../ui/draft.js';
import { useKeptDraft } from '../ui/kept-draft.js';
import { ListField, SelectField, TextField } from '../ui/fields.js';
import { t } from '../i18n/index.js';
import { worded } from '../i18n/worded.js';
import { Button } from '../ui/button.js';
import { Form, Labelled, named } from '../ui/form.js';
import { Page, useUrlQuery } from '../ui/page.js';
import { Empty, Failed, Loaded } from '../ui/states.js';
import { Review } from './import-review.js';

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
  const asked = useUrlQuery()[0].get('upstream');
  const draft = useKeptDraft(
    `import ${asked}`,
    { upstream: asked ?? upstreams[0]?.name ?? '' },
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
            hint={t('By default as at the last import, or {name}.', { name: `${snakeCase(name)}_` })}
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
        <Review key={review.submittedAt} report={review.data} {...request} onDone={draft.forget} />
      )}
    </DraftContext>
  );
}
