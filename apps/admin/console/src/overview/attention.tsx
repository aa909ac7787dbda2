import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { Attention, SlowQueue } from '#contracts';
import { toolPath, withQuery } from '../api/client.js';
import { count, duration } from '../i18n/format.js';
import { t, type Phrase } from '../i18n/index.js';
import { worded } from '../i18n/worded.js';
import { causeOf } from '../i18n/words.js';
import { Button } from '../ui/button.js';
import { Badge, Section } from '../ui/page.js';
import { useWriteFault } from '../write-fault.js';

type Item = readonly [state: string, href: string, text: string, advice?: string];

type Outage = Attention['down'][number];

export const outageState = (outage: Outage): string =>
  'error' in outage || 'lost' in outage ? 'down' : 'failing';

const lastAnswer = (status?: number): string =>
  status ? ` ${t('The latest error was HTTP {status}.', { status })}` : '';

export function outageText(outage: Outage): string {
  if ('error' in outage) return worded({ message: outage.error, wording: outage.wording });
  if ('lost' in outage) return t('{lost} of its last {calls} calls got no answer.', outage);
  return (
    ('turns' in outage
      ? t('The model failed {failed} of its last {turns} turns.', outage)
      : t('{succeeded} of its last {calls} calls succeeded.', outage)) + lastAnswer(outage.status)
  );
}

const queueAdvice: Readonly<Record<SlowQueue['state'], Phrase>> = {
  stalled:
    'The queue has room, and does not move. Check that a worker runs, and the upstream’s limit and circuit breaker.',
  failing: 'Its recent calls failed, and calls wait while its circuit breaker is open. Check the upstream.',
  busy: 'Calls arrive faster than they end. To go faster, raise the tool’s maxConcurrent.',
};

const queueItem = ({ tool, state, waiting, waitedMs, running, maxConcurrent }: SlowQueue): Item => [
  state,
  withQuery('/calls', { tool, status: 'queued' }),
  t('{tool}: {waiting} waiting, the oldest for {time}; {running} of {maxConcurrent} running', {
    tool,
    waiting: count(waiting),
    time: duration(waitedMs),
    running,
    maxConcurrent,
  }),
  t(queueAdvice[state]),
];

export function NeedsYou({ attention }: { attention: Attention }): ReactNode {
  const { approvals, queues, rollouts, drifted, vanished, down, failing, since } = attention;
  const writeFault = useWriteFault();
  const items: Item[] = [
    ...down.map((outage): Item => [
      outageState(outage),
      '/upstreams',
      `${outage.upstream}: ${outageText(outage)}`,
    ]),
    ...failing.map(({ tool, calls, succeeded, errorCode, status }): Item => [
      'failing',
      withQuery('/calls', { tool, ended: true, from: since }),
      `${tool}: ${t('{succeeded} of its last {calls} calls succeeded.', { succeeded, calls })}`,
      [causeOf(errorCode), status && `HTTP ${status}`].filter(Boolean).join(' · '),
    ]),
    ...queues.map(queueItem),
    ...(approvals > 0
      ? [
          [
            'awaiting_approval',
            '/approvals',
            t('Calls that wait for approval: {n}', { n: approvals }),
          ] as const,
        ]
      : []),
    ...rollouts.map(({ tool, version, percent, state, verdict }): Item => [
      state === 'paused' ? state : verdict,
      `${toolPath(tool)}/rollout`,
      t('{tool} v{version} is rolling out, at {percent}%', { tool, version, percent }),
    ]),
    ...drifted.map((tool): Item => [
      'held',
      toolPath(tool),
      t('{tool} changed at its MCP server. Review the new version', { tool }),
    ]),
    ...vanished.map((tool): Item => [
      'vanished',
      toolPath(tool),
      t('Its upstream no longer lists {tool}', { tool }),
    ]),
  ];
  if (items.length === 0) return !writeFault && <p className="muted">{t('Nothing needs a person now.')}</p>;
  return (
    <Section title={t('Needs a person')}>
      <ul className="list">
        {items.map(([state, href, text, advice]) => (
          <li key={text} className="row spread">
            <div>
              <Link href={href}>{text}</Link>
              {advice && <p className="muted">{advice}</p>}
            </div>
            <Badge state={state} />
          </li>
        ))}
      </ul>
    </Section>
  );
}

const steps: readonly [done: keyof Attention['has'], what: Phrase, why: Phrase, href: string][] = [
  [
    'upstream',
    'Add an upstream',
    'The internal service or MCP server that does the work.',
    '/edit/upstreams',
  ],
  ['tool', 'Import its tools', 'From an OpenAPI document, or from the MCP server’s own list.', '/import'],
  ['role', 'Write a role', 'Nobody can call a tool until a rule allows it.', '/edit/roles'],
  ['caller', 'Give an agent a key', 'Make a principal with that role, and issue its key.', '/access'],
  ['call', 'Make a first call', 'It appears here, with the rule that allowed it.', '/playground/call'],
];

export function NextStep({ has }: { has: Attention['has'] }): ReactNode {
  // A built-in tool needs no upstream.
  const current = steps.findIndex(([done]) => !has[done] && !(done === 'upstream' && has.tool));
  return (
    <Section title={t('Get started')}>
      <ol className="list steps">
        {steps.map(([done, what, why, href], index) => (
          <li key={done} className="row spread" data-done={has[done] || undefined}>
            <div>
              <strong>{t(what)}</strong>
              <p className="muted">{t(why)}</p>
            </div>
            {index === current && (
              <Button kind="primary" needs="change" href={href}>
                {t(what)}
              </Button>
            )}
          </li>
        ))}
      </ol>
    </Section>
  );
}
