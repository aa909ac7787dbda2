import { compileConditions, patternsOf, type Matcher, type Truth } from '#arguments';
import { isCallerValue, type Conditions } from '#contracts';
import type { Findings, Path } from '#kernel';
import type { Body } from '../exchange.js';
import { say } from '../sentences.js';

const matchers = new WeakMap<Conditions, Matcher>();
const nobody = { name: '', attributes: {} };

/** Undefined where it cannot be told, as for a field that is missing or of another type. */
export function meets(body: Body, conditions: Conditions | undefined): Truth {
  if (!conditions || body.kind !== 'value') return undefined;
  if (!matchers.has(conditions)) matchers.set(conditions, compileConditions(conditions, 'written'));
  return matchers.get(conditions)?.(body.value, nobody);
}

const namesCaller = (value: unknown): boolean =>
  typeof value === 'object' &&
  value !== null &&
  (isCallerValue(value) || Object.values(value).some(namesCaller));

export function checkReplyConditions(conditions: Conditions | undefined, at: Path, findings: Findings): void {
  if (!conditions) return;
  if (namesCaller(conditions)) findings.refuse(at, say('reply_has_no_caller'));
  for (const { path, fault } of patternsOf(conditions, at)) if (fault) findings.refuse(path, fault);
}
