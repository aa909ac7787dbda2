import type { ReactNode } from 'react';
import type { DecidingRule, Rule } from '#contracts';
import { isObject, objectIn, shorten, writeJson, type Json } from '#kernel';
import { t, type Phrase } from '../i18n/index.js';
import { visible } from './code.js';
import { Badge } from './page.js';

export const operators: Readonly<Record<string, Phrase>> = {
  eq: 'is',
  ne: 'is not',
  lt: 'is below',
  lte: 'is at most',
  gt: 'is above',
  gte: 'is at least',
  in: 'is one of',
  notIn: 'is none of',
  startsWith: 'starts with',
  endsWith: 'ends with',
  matches: 'matches',
  exists: 'is given',
  every: 'has only items where',
  some: 'has an item where',
};

function operandText(operand: Json): string {
  if (Array.isArray(operand)) return shorten(operand.map(operandText).join(t(', ')), 300);
  const { caller } = objectIn(operand);
  if (typeof caller !== 'string') return shorten(writeJson(operand), 200);
  return caller === 'name'
    ? t('the caller’s name')
    : t('the caller’s {name}', { name: caller.replace('attributes.', '') });
}

function testText(path: string, operator: string, operand: Json): string {
  const phrase = Object.hasOwn(operators, operator) ? operators[operator] : undefined;
  if (!phrase) return `${operator} ${writeJson(operand)}`;
  if (operator === 'exists') return `${path} ${t(operand ? 'is given' : 'is left out')}`;
  if (operator !== 'every' && operator !== 'some') return `${path} ${t(phrase)} ${operandText(operand)}`;
  // Operators test each item itself, and other names its fields.
  const testsFields = Object.entries(objectIn(operand)).every(
    ([name, tests]) => !Object.hasOwn(operators, name) && isObject(tests),
  );
  return `${path} ${t(phrase)} (${conditionsText(testsFields ? operand : { [t('the item')]: operand })})`;
}

const conditionsText = (conditions: Json): string =>
  Object.entries(objectIn(conditions))
    .flatMap(([path, tests]) =>
      Object.entries(objectIn(tests)).map(([operator, operand]) => testText(path, operator, operand)),
    )
    .join(t(' and '));

const sentences: Readonly<Record<Rule['decision'], readonly [always: Phrase, conditional: Phrase]>> = {
  allow: ['May use {targets}.', 'May use {targets} when {conditions}.'],
  ask: ['A person must approve {targets}.', 'A person must approve {targets} when {conditions}.'],
  deny: ['May never use {targets}.', 'May not use {targets} when {conditions}.'],
};

const toolText = (name: string): string =>
  name === '*' ? t('every tool') : name.includes('*') ? t('tools named {name}', { name }) : name;

export function RuleText({ rule }: { rule: Rule | DecidingRule }): ReactNode {
  const { decision, tools = [], groups = [], agents = [], when } = rule;
  const targets = [
    ...tools.map(toolText),
    ...(groups.length > 0 ? [t('the tools in {names}', { names: groups.join(t(', ')) })] : []),
    ...agents.map((name) => (name === '*' ? t('every agent') : t('the agent {name}', { name }))),
  ];
  const conditions = conditionsText(when as Json);
  return (
    <div className="rule">
      <Badge state={decision} />{' '}
      {visible(
        t(sentences[decision][conditions ? 1 : 0], {
          targets: shorten(targets.join(t(', ')), 300),
          conditions,
        }),
      )}
      {'role' in rule && (
        <span className="muted"> · {t('rule {n} of {role}', { n: rule.index + 1, role: rule.role })}</span>
      )}
    </div>
  );
}

export const Rules = ({ rules }: { rules: readonly (Rule | DecidingRule)[] }): ReactNode => (
  <>
    {rules.slice(0, 12).map((rule, index) => (
      <RuleText key={index} rule={rule} />
    ))}
    {rules.length > 12 && t('And {n} more.', { n: rules.length - 12 })}
  </>
);
