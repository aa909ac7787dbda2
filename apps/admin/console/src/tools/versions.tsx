import type { ReactNode } from 'react';
import type { Diff as Differences, ToolView } from '#contracts';
import { asSeen, toolPath, withQuery } from '../api/client.js';
import { useGet } from '../api/hooks.js';
import { when } from '../i18n/format.js';
import { t } from '../i18n/index.js';
import { worded } from '../i18n/worded.js';
import { Button } from '../ui/button.js';
import { Action } from '../ui/action.js';
import { Diff } from '../ui/diff.js';
import { named, Select } from '../ui/form.js';
import { Badge, Section, useUrlQuery } from '../ui/page.js';
import { Empty, Loaded } from '../ui/states.js';
import { Table } from '../ui/table.js';
import { isRollback, OfRelease } from './consequences.js';
import type { Version } from '../ui/tool-marks.js';

export function Versions({ tool }: { tool: ToolView }): ReactNode {
  const held = tool.versions.findLast(({ state }) => state === 'held');
  return (
    <>
      <Table<Version>
        rows={tool.versions.toReversed()}
        keyOf={({ version }) => String(version)}
        columns={[
          { name: t('Version'), width: 80, cell: ({ version }) => `v${version}` },
          { name: t('State'), width: 130, cell: ({ state }) => <Badge state={state} /> },
          {
            name: t('Made'),
            cell: ({ createdAt, createdBy }) => (
              <>
                {when(createdAt)} <span className="muted">· {createdBy}</span>
              </>
            ),
          },
          {
            name: t('Actions'),
            width: 400,
            kind: 'actions',
            cell: (version) => <Moves tool={tool} version={version} />,
          },
        ]}
      />
      {held && <LostEdits tool={tool} version={held} />}
      {tool.versions.length > 1 ? (
        <Compare key={tool.versions.map(({ state }) => state).join()} tool={tool} />
      ) : (
        <Empty title={t('An edit of its definition makes the next version.')} />
      )}
    </>
  );
}

function LostEdits({
  tool,
  version: { version, lostEdits },
}: {
  tool: ToolView;
  version: Version;
}): ReactNode {
  if (!lostEdits) return null;
  const path = toolPath(tool.name);
  return (
    <div className="notice warn">
      <strong>
        {t('v{version} cannot be released: an import could not carry over these edits.', { version })}
      </strong>
      <ul>
        {lostEdits.map((edit) => (
          <li key={edit.path + edit.message}>
            <code>{edit.path}</code> {worded(edit)}
          </li>
        ))}
      </ul>
      <div className="row">
        <Button needs="change" href={`/edit${path}`}>
          {t('Make them again')}
        </Button>
        <Action
          needs="change"
          kind="danger"
          name={t('Give them up')}
          question={t('Let v{version} of {name} be released without these edits?', {
            name: tool.name,
            version,
          })}
          request={{ method: 'DELETE', path: `/api${path}/versions/${version}/lost-edits` }}
        />
      </div>
    </div>
  );
}

/** The buttons come from the server's own table of what a version can become. */
function Moves({ tool, version: shown }: { tool: ToolView; version: Version }): ReactNode {
  const { version, state, nextStates, lostEdits } = shown;
  const path = toolPath(tool.name);
  const values = { name: tool.name, version };
  const locked = lostEdits && t('Some edits were not carried over');
  if (state === 'candidate') return <Button href={`${path}/rollout`}>{t('See the rollout')}</Button>;
  return (
    <div className="row end">
      {nextStates.includes('candidate') && (
        <>
          <Button
            needs="change"
            locked={locked}
            href={withQuery('/playground/call', { tool: tool.name, trial: version })}
          >
            {t('Trial')}
          </Button>
          <Button needs="change" locked={locked} href={withQuery(`${path}/rollout`, { version })}>
            {t('Roll out')}
          </Button>
        </>
      )}
      {nextStates.includes('stable') && (
        <Action
          needs="change"
          locked={locked}
          name={isRollback(tool, shown) ? t('Roll back to this') : t('Release')}
          question={t('Serve v{version} of {name} to everyone?', values)}
          request={{ path: asSeen(`/api${path}/release`, tool), body: { version } }}
        >
          <OfRelease {...{ tool, version }} />
        </Action>
      )}
      {nextStates.includes('retired') && (
        <Action
          needs="change"
          kind="danger"
          name={t('Retire')}
          question={t('Retire v{version} of {name} for good?', values)}
          request={{ method: 'DELETE', path: asSeen(`/api${path}/versions/${version}`, tool) }}
        >
          {state === 'superseded' && (
            <p>{t('Callers that pin it are refused, and you can no longer roll back to it.')}</p>
          )}
        </Action>
      )}
    </div>
  );
}

function definitionOf(tool: ToolView, wanted: number): object | undefined {
  const found = tool.versions.find(({ version }) => version === wanted);
  return (
    found && {
      ...found,
      version: undefined,
      state: undefined,
      nextStates: undefined,
      createdAt: undefined,
      createdBy: undefined,
      importedEffect: undefined,
      lostEdits: undefined,
    }
  );
}

function Compare({ tool }: { tool: ToolView }): ReactNode {
  const [query, setQuery] = useUrlQuery();
  const diff = useGet<Differences>(
    withQuery(`/api${toolPath(tool.name)}/diff`, { from: query.get('from'), to: query.get('to') }),
  );
  const choices = named(
    tool.versions.map(({ version }) => String(version)),
    (version) => `v${version}`,
  );
  const picker = (end: 'from' | 'to', label: string): ReactNode => (
    <Select
      {...{ label, choices }}
      value={query.get(end) ?? String(diff.data?.[end] ?? 1)}
      onChange={(version) => setQuery({ [end]: version }, true)}
    />
  );
  return (
    <Section
      title={t('Differences')}
      actions={
        <>
          {picker('from', t('Older version'))} → {picker('to', t('Newer version'))}
        </>
      }
    >
      <Loaded query={diff}>
        {({ from, to, changes }) =>
          changes.length === 0 ? (
            <Empty title={t('They are the same')} />
          ) : (
            <>
              {changes
                .filter(({ breaking, loosens }) => breaking || loosens)
                .map(({ path, message, wording, breaking, loosens }) => (
                  <p key={path + message}>
                    {breaking && <Badge state="breaking" />}{' '}
                    {loosens && <Badge state={loosens === 'mask' ? 'unmasked' : 'loosened'} />}{' '}
                    <code>{path}</code> {worded({ message, wording })}
                  </p>
                ))}
              <Diff before={definitionOf(tool, from)} after={definitionOf(tool, to)} />
            </>
          )
        }
      </Loaded>
    </Section>
  );
}
