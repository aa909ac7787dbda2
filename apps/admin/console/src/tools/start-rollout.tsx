import type { ReactNode } from 'react';
import type { ToolView } from '#contracts';
import { asSeen, codeIn, problemsIn, toolPath } from '../api/client.js';
import { useChange } from '../api/hooks.js';
import { DraftContext, useNewDraft } from '../ui/draft.js';
import { ListField, NumberField, SelectField } from '../ui/fields.js';
import { t } from '../i18n/index.js';
import { openAction } from '../ui/action.js';
import { Button } from '../ui/button.js';
import { Form, named } from '../ui/form.js';
import { Section, useUrlQuery } from '../ui/page.js';
import { Failed } from '../ui/states.js';

export function StartRollout({ tool, versions }: { tool: ToolView; versions: readonly number[] }): ReactNode {
  const start = useChange();
  const asked = Number(useUrlQuery()[0].get('version'));
  const draft = useNewDraft(
    { version: versions.includes(asked) ? asked : Math.max(...versions) },
    problemsIn(start.error),
  );
  const request = { path: asSeen(`/api${toolPath(tool.name)}/rollout`, tool), body: draft.value };
  // Whatever came first may take this form off the page.
  const onError = (error: Error): void =>
    codeIn(error) === 'conflict' ? openAction({ name: t('Start a rollout'), request }, error) : undefined;
  const submit = draft.ifReadable(() => start.isPending || start.mutate(request, { onError }));
  return (
    <Section title={t('Start a rollout')}>
      <DraftContext value={draft}>
        <Form className="stack narrow" onSubmit={submit}>
          <p className="muted">
            {t(
              'It advances while it is as good as the stable version, and rolls itself back if it is worse.',
            )}
          </p>
          <div className="fields">
            <SelectField
              json
              at="version"
              label={t('Version')}
              choices={named(versions.map(String), (version) => `v${version}`)}
            />
            <ListField numbers at="steps" label={t('Steps (%)')} placeholder="5, 25, 50, 100" />
            <NumberField at="stepSeconds" label={t('Seconds in each step, at least')} placeholder="600" />
            <NumberField at="minCalls" label={t('Calls in each step, at least')} placeholder="100" />
            <SelectField
              at="splitBy"
              label={t('Split by')}
              choices={[
                ['', t('End user, or else principal')],
                ['call', t('Each call')],
              ]}
            />
            <ListField at="principals" label={t('Principals that get it first')} />
          </div>
          {tool.versions.some(
            ({ version, state }) => version === draft.value.version && state === 'rolled_back',
          ) && (
            <p className="notice warn">
              {t('v{version} was rolled back before.', { version: Number(draft.value.version) })}
            </p>
          )}
          <Failed error={start.error} />
          <div>
            <Button submit needs="change" kind="primary" busy={start.isPending}>
              {t('Start')}
            </Button>
          </div>
        </Form>
      </DraftContext>
    </Section>
  );
}
