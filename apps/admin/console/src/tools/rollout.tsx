import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { Counts, RolloutAction, RolloutEvidence, RolloutView, Signal, ToolView } from '#contracts';
import { asSeen, toolPath, withQuery } from '../api/client.js';
import { count, duration, none, percent, when } from '../i18n/format.js';
import { t, type Phrase } from '../i18n/index.js';
import { reasonOf, worded } from '../i18n/worded.js';
import { Action } from '../ui/action.js';
import { Badge, Facts, Section, useUrlQuery } from '../ui/page.js';
import { Empty } from '../ui/states.js';
import { Table } from '../ui/table.js';
import { OfRelease } from './consequences.js';
import { StartRollout } from './start-rollout.js';

export function Rollout({ tool }: { tool: ToolView }): ReactNode {
  const { rollout } = tool;
  const asked = Number(useUrlQuery()[0].get('version'));
  const ready = rollout?.actions.length
    ? []
    : tool.versions.filter(
        ({ version, state, nextStates }) =>
          nextStates.includes('candidate') &&
          ((state === 'held' && version > (tool.stable ?? 0)) || version === asked),
      );
  return (
    <>
      {rollout && <Progress tool={tool} rollout={rollout} />}
      {ready.length > 0 && (
        <StartRollout
          key={ready.map(({ version }) => version).join()}
          tool={tool}
          versions={ready.map(({ version }) => version)}
        />
      )}
      {!rollout && ready.length === 0 && (
        <Empty title={t('Nothing to roll out')}>
          {t('Edit the tool. Its new version is held until you roll it out or release it.')}
        </Empty>
      )}
    </>
  );
}

const names: Readonly<Record<RolloutAction, Phrase>> = {
  pause: 'Pause',
  resume: 'Resume',
  advance: 'Advance',
  promote: 'Promote',
  abort: 'Roll back',
};

function Steer({
  tool,
  rollout,
  action,
}: {
  tool: ToolView;
  rollout: RolloutView;
  action: RolloutAction;
}): ReactNode {
  const { version, steps, percent: now } = rollout;
  const path = withQuery(`/api${toolPath(tool.name)}/rollout/${action}`, { version });
  const next =
    action === 'promote' ? 100 : action === 'advance' ? steps.find((step) => step > now) : undefined;
  const question =
    next === 100
      ? 'Serve v{version} to everyone now?'
      : 'Move v{version} from {now}% to {next}% without waiting for the verdict?';
  // These two are the safe direction, and wanted in a hurry, at whatever step the rollout has reached.
  const isSafe = action === 'abort' || action === 'pause';
  return (
    <Action
      needs="change"
      kind={action === 'abort' ? 'danger' : undefined}
      name={t(names[action])}
      question={next === undefined ? undefined : t(question, { version, now, next })}
      request={{ path: isSafe ? path : asSeen(path, tool), body: {} }}
    >
      {next === 100 && <OfRelease {...{ tool, version }} />}
    </Action>
  );
}

function Progress({ tool, rollout }: { tool: ToolView; rollout: RolloutView }): ReactNode {
  const { name } = tool;
  const { version, stable, state, steps, verdict, reason, evidence, stepSeconds, minCalls } = rollout;
  const { candidate = 0, stable: others = 0 } = evidence?.calls ?? {};
  const actual = candidate + others > 0 ? candidate / (candidate + others) : null;
  const isLive = rollout.actions.length > 0;
  const mayUndo =
    state === 'promoted' &&
    tool.stable === version &&
    tool.versions.some((old) => old.version === stable && old.nextStates.includes('stable'));
  return (
    <>
      <div className="row spread">
        <div className="row">
          <h2 className="title">{stable === null ? `v${version}` : `v${stable} → v${version}`}</h2>
          <Badge state={state} />
          {!isLive && tool.stable !== null && tool.stable !== version && (
            <span className="muted">{t('Now serving v{version}', { version: tool.stable })}</span>
          )}
        </div>
        <div className="row">
          {rollout.actions.map((action, place) => (
            <Steer key={place} {...{ tool, rollout, action }} />
          ))}
          {mayUndo && (
            <Action
              needs="change"
              kind="danger"
              name={t('Roll back')}
              request={{ path: asSeen(`/api${toolPath(name)}/release`, tool), body: { version: stable } }}
              question={t('Serve v{version} to everyone now?', { version: stable ?? 0 })}
            >
              <OfRelease tool={tool} version={stable ?? 0} />
            </Action>
          )}
        </div>
      </div>
      <ol className="ladder" aria-label={t('Stages')}>
        {steps.map((step) => (
          <li
            key={step}
            aria-current={isLive && step === rollout.percent ? 'step' : undefined}
            data-done={state === 'promoted' || step < rollout.percent || undefined}
          >
            {step}%
          </li>
        ))}
      </ol>
      <div className="columns">
        <Section title={t('Verdict')}>
          <p>
            <Badge state={verdict} />
          </p>
          <p>{reasonOf(rollout)}</p>
          {evidence && !reason.includes(evidence.summary) && (
            <p className="muted">{worded({ message: evidence.summary, wording: evidence.wording })}</p>
          )}
        </Section>
        <Section title={t('Share of calls')}>
          <Facts
            facts={[
              [t('Set'), <Share key="set" share={rollout.percent / 100} />],
              [isLive ? t('Actual') : t('In its last step'), <Share key="actual" share={actual} />],
              [
                t('This step'),
                t('Since {time}, {calls} of {needed} calls. Held for at least {span}.', {
                  time: when(rollout.stepStartedAt),
                  calls: count(candidate),
                  needed: count(minCalls),
                  span: duration(1000 * stepSeconds),
                }),
              ],
              [t('From the start'), [...rollout.principals, ...rollout.roles].join(', ')],
            ]}
          />
        </Section>
      </div>
      {evidence && (
        <Section
          title={t('Evidence')}
          actions={
            <Link href={withQuery('/calls', { tool: name, version, from: rollout.startedAt })}>
              {t('The candidate’s calls')}
            </Link>
          }
        >
          <Signals evidence={evidence} rollout={rollout} />
        </Section>
      )}
    </>
  );
}

const Share = ({ share }: { share: number | null }): ReactNode => (
  <span className="row">
    <span className="meter">
      <i style={{ width: `${100 * (share ?? 0)}%` }} />
    </span>
    {percent(share)}
  </span>
);

const rate = ({ bad, calls }: Counts): ReactNode =>
  calls > 0 ? (
    <>
      {percent(bad / calls)}{' '}
      <span className="muted">
        {count(bad)} / {count(calls)}
      </span>
    </>
  ) : (
    none
  );

function Signals({
  evidence: { signals, slowMs },
  rollout,
}: {
  evidence: RolloutEvidence;
  rollout: RolloutView;
}): ReactNode {
  const titles: Record<Signal, string> = {
    failures: t('Calls that failed'),
    arguments: t('Arguments invalid or repaired'),
    latency: slowMs === null ? t('Slow calls') : t('Slower than {time}', { time: duration(slowMs) }),
  };
  return (
    <Table
      rows={Object.entries(signals)}
      keyOf={([signal]) => signal}
      columns={[
        { name: t('Signal'), cell: ([signal]) => titles[signal as Signal] },
        {
          name: t('Candidate v{version}', { version: rollout.version }),
          kind: 'number',
          cell: ([, { candidate }]) => rate(candidate),
        },
        {
          name: rollout.stable ? t('Stable v{version}', { version: rollout.stable }) : t('Threshold'),
          kind: 'number',
          cell: ([, { stable, threshold }]) => (stable ? rate(stable) : percent(threshold)),
        },
        { name: t('Verdict'), width: 160, cell: ([, { verdict }]) => <Badge state={verdict} /> },
      ]}
    />
  );
}
