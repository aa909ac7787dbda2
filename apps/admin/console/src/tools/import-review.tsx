import { useState, type ReactNode } from 'react';
import { useLocation } from 'wouter';
import type { ImportReport } from '#contracts';
import { sumUp, writeJson } from '#kernel';
import { useChange } from '../api/hooks.js';
import { remembered } from '../api/tab-memory.js';
import { EndedRollouts, Warnings } from '../editing/reports.js';
import { t } from '../i18n/index.js';
import { worded } from '../i18n/worded.js';
import { useStore } from '../store.js';
import { Button } from '../ui/button.js';
import { Badge, Section } from '../ui/page.js';
import { NotDone } from '../ui/states.js';
import { ShowMore, Table } from '../ui/table.js';
import { toast } from '../ui/toast.js';

const shownMax = 500;

interface Row {
  readonly source: string;
  readonly state: string;
  readonly name?: string;
  readonly held?: boolean;
}

export function Review({
  report: { tools, leftOut, skipped, warnings, vanished, drift, changes, include },
  onDone,
  path,
  body,
}: {
  report: ImportReport;
  path: string;
  body: { readonly release?: unknown; readonly document?: string };
  onDone: () => void;
}): ReactNode {
  const [, navigate] = useLocation();
  // By source, what the person has ticked or unticked. It holds through another review with the same filter.
  const choices = remembered<[string, boolean][]>(`picks ${path} ${writeJson(include)}`, () => []);
  const [ticked, byDefault] = [new Map(useStore(choices)), new Set(leftOut)];
  const [shown, setShown] = useState(shownMax);
  const run = useChange<ImportReport>();
  const holdsNew = body.release
    ? body.release === 'hold'
    : !tools.some(({ state, held }) => state === 'new' && !held);
  const rows: Row[] = [
    ...tools,
    ...leftOut.map((source) =>
      ticked.get(source) ? { source, state: 'new', held: holdsNew } : { source, state: 'left_out' },
    ),
  ];
  const sources = rows.map(({ source }) => source);
  const left = new Set(sources.filter((source) => !(ticked.get(source) ?? !byDefault.has(source))));
  const isAsReviewed = left.size === leftOut.length && leftOut.every((source) => left.has(source));
  const kept = sources.filter((source) => !left.has(source));
  const toggle = (source: string): void => choices.set([...ticked.set(source, left.has(source))]);
  const onSuccess = (report: ImportReport): void => {
    choices.set([]);
    onDone();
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
      title={run.isIdle ? t('Nothing has changed yet') : t('Review')}
      actions={
        <>
          <Button onClick={() => choices.set(sources.map((source) => [source, left.size > 0]))}>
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
      <NotDone error={run.error} />
      <EndedRollouts changes={changes} />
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
          ...sumUp(warnings).map(({ more, ...warning }) =>
            more > 0
              ? {
                  path: warning.path,
                  message: t('{warning} (and {n} more like it)', { warning: worded(warning), n: more }),
                }
              : warning,
          ),
        ]}
      />
    </Section>
  );
}
