import type { ReactNode } from 'react';
import type { DecidingRule, Rule } from '#contracts';
import { shorten, writeJson } from '#kernel';
import { t } from '../i18n/index.js';
import { Badge } from './page.js';

export const operators: Readonly<Record<string, string>> = {
  eq: '=',
  ne: '≠',
  lt: '<',
  lte: '≤',
  gt: '>',
  gte: '≥',
  in: 'in',
  notIn: 'notIn',
  startsWith: 'startsWith',
  endsWith: 'endsWith',
  matches: 'matches',
  exists: 'exists',
  every: 'every',
  some: 'some',
};

export function RuleText({ rule }: { rule: Rule | DecidingRule }): ReactNode {
  const { decision, tools = [], groups = [], agents = [], when = {} } = rule;
  const targets = [
    ...tools,
    ...groups.map((name) => t('group {name}', { name })),
    ...agents.map((name) => t('agent {name}', { name })),
  ];
  const conditions = Object.entries(when).flatMap(([path, tests]) =>
    Object.entries(tests).map(
      ([operator, value]) => `${path} ${operators[operator]} ${shorten(writeJson(value), 200)}`,
    ),
  );
  return (
    <div className="rule">
      <Badge state={decision} /> {shorten(targets.join(', '), 300)}
      {conditions.length > 0 && (
        <>
          {' '}
          <span className="muted">{t('when')}</span> <code>{conditions.join(t(' and '))}</code>
        </>
      )}
      {'role' in rule && (
        <span className="muted"> · {t('rule {n} of {role}', { n: rule.index + 1, role: rule.role })}</span>
      )}
    </div>
  );
}
