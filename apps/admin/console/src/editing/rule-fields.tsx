import { useState, type ReactNode } from 'react';
import type { Rule } from '#contracts';
import {
  err,
  ok,
  textIn,
  type Result,
  isObject,
  member,
  objectIn,
  objectsIn,
  readJson,
  setMember,
  writeJson,
  type Json,
  type JsonObject,
} from '#kernel';
import { t } from '../i18n/index.js';
import { word } from '../i18n/words.js';
import { Button } from '../ui/button.js';
import { Labelled, named, Select } from '../ui/form.js';
import { operators, RuleText } from '../ui/rule.js';
import { useField, useTypedField } from '../ui/draft.js';
import { Fieldset, ListField, NumberField, readNumber, SelectField, TextField } from '../ui/fields.js';

/** Enough of a rule to be read as a sentence. The JSON view lets anything in. */
function isWhole(rule: JsonObject): rule is JsonObject & Rule {
  const targets = [rule.tools, rule.groups, rule.agents].filter((names) => names !== undefined);
  return (
    /^(allow|ask|deny)$/.test(textIn(rule.decision)) &&
    targets.length > 0 &&
    targets.every((names) => Array.isArray(names) && names.every((name) => typeof name === 'string'))
  );
}

export function RoleFields(): ReactNode {
  const { value, set } = useField('rules');
  const rules = objectsIn(value);
  // Fields keep their own text, so each rule needs a key that outlives its place.
  const [removed, setRemoved] = useState<number[]>([]);
  const keys = [...Array(rules.length + removed.length).keys()].filter((key) => !removed.includes(key));
  const remove = (index: number): void => {
    set(rules.toSpliced(index, 1));
    setRemoved([...removed, keys[index] ?? 0]);
  };
  return (
    <>
      <TextField at="description" label={t('Description')} />
      <p className="muted wide">
        {t('Only allow grants. Among the rules that match, the strictest wins, in any order.')}
      </p>
      {rules.map((rule, index) => (
        <Fieldset key={keys[index]} title={t('Rule {n}', { n: index + 1 })}>
          {isWhole(rule) && (
            <div className="wide">
              <RuleText rule={rule} />
            </div>
          )}
          <SelectField
            at={['rules', index, 'decision']}
            label={t('Decision')}
            choices={named(['allow', 'ask', 'deny'], word)}
          />
          <ListField
            at={['rules', index, 'tools']}
            of="tools"
            label={t('Tools')}
            placeholder="get_order, export_*"
          />
          <ListField at={['rules', index, 'groups']} of="groups" label={t('Groups')} />
          <ListField at={['rules', index, 'agents']} of="agents" label={t('Agents')} />
          {(rule.decision === 'ask' || rule.expiresSeconds) && (
            <NumberField
              at={['rules', index, 'expiresSeconds']}
              label={t('Seconds to decide')}
              placeholder="86400"
            />
          )}
          <Conditions index={index} onRemove={() => remove(index)} />
        </Fieldset>
      ))}
      <div className="wide">
        <Button onClick={() => set([...rules, { decision: 'allow' }])}>{t('Add a rule')}</Button>
      </div>
    </>
  );
}

type Row = { readonly path: string; readonly operator: string; readonly text: string };

const takesText = new Set(['matches', 'startsWith', 'endsWith']);

/** A word needs no quotes. Undefined for what was meant as JSON and is none, which as a word would never match. */
function valueOf({ operator, text }: Omit<Row, 'path'>): Json | undefined {
  const read = readJson(text);
  if (takesText.has(operator))
    return read.ok && (typeof read.value === 'string' || isObject(read.value)) ? read.value : text;
  if (read.ok) return read.value;
  const number = readNumber(text.trim());
  if (number.ok) return number.value;
  // A Chinese keyboard types full-width brackets and quotes.
  const narrow = text.normalize('NFKC').trim();
  return !narrow || /^["'“‘[{【]/.test(narrow) ? undefined : text.trim();
}

const textOf = (operator: string, value: Json): string =>
  typeof value === 'string' && value && valueOf({ operator, text: value }) === value
    ? value
    : writeJson(value);

/** Refuses a row that is incomplete, or would silently take the place of another. */
function conditionsOf(rows: Row[]): Result<Json | undefined, string> {
  const when: JsonObject = {};
  for (const { path, operator, text } of rows) {
    const tests = objectIn(member(when, path.trim()));
    const value = valueOf({ operator, text });
    if (!path.trim() || !text || value === undefined || operator in tests)
      return err(
        t(
          'Fill in each condition, with half-width quotes and brackets, and use an operator only once on each argument.',
        ),
      );
    setMember(when, path.trim(), { ...tests, [operator]: value });
  }
  return ok(rows.length > 0 ? when : undefined);
}

function Conditions({ index, onRemove }: { index: number; onRemove: () => void }): ReactNode {
  const { value, typed, faults, type: change } = useTypedField(['rules', index, 'when'], conditionsOf);
  const rows =
    typed ??
    Object.entries(objectIn(value)).flatMap(([path, tests]) =>
      Object.entries(objectIn(tests)).map(([operator, operand]) => ({
        path,
        operator,
        text: textOf(operator, operand),
      })),
    );
  const hint = t(
    'All must hold. A value may be 100, east, "100", ["a", "b"] or {"caller": "attributes.region"}.',
  );
  return (
    <>
      {rows.length > 0 && (
        <Labelled wide label={t('Only when')} {...{ faults, hint }}>
          {({ id, ...control }) =>
            rows.map((row, place) => {
              const edit = (part: Partial<Row>): void => change(rows.with(place, { ...row, ...part }));
              return (
                <div key={place} className="row">
                  <input
                    {...control}
                    id={place === 0 ? id : undefined}
                    aria-label={t('Argument name')}
                    placeholder="amount"
                    value={row.path}
                    onChange={(event) => edit({ path: event.target.value })}
                  />
                  <Select
                    label={t('Operator')}
                    value={row.operator}
                    choices={Object.entries(operators).map(([name, phrase]) => [name, t(phrase)])}
                    onChange={(operator) => edit({ operator })}
                  />
                  <input
                    {...control}
                    aria-label={t('Value')}
                    value={row.text}
                    onChange={(event) => edit({ text: event.target.value })}
                  />
                  <Button kind="quiet" onClick={() => change(rows.toSpliced(place, 1))}>
                    {t('Remove')}
                  </Button>
                </div>
              );
            })
          }
        </Labelled>
      )}
      <div className="row spread wide">
        <Button onClick={() => change([...rows, { path: '', operator: 'lte', text: '' }])}>
          {t('Add a condition')}
        </Button>
        <Button kind="quiet" onClick={onRemove}>
          {t('Remove this rule')}
        </Button>
      </div>
    </>
  );
}
