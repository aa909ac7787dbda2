import { useState, type ReactNode } from 'react';
import {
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
import { operators } from '../ui/rule.js';
import { useField } from './draft.js';
import { Fieldset, ListField, NumberField, readNumber, SelectField, TextField } from './fields.js';

export function RoleFields(): ReactNode {
  const { value, set } = useField('rules');
  const rules = objectsIn(value);
  // Fields keep their own text, so each rule needs a key that outlives its place.
  const [keys, setKeys] = useState(() => rules.map((_, index) => index));
  const add = (): void => {
    set([...rules, { decision: 'allow' }]);
    setKeys([...keys, Math.max(-1, ...keys) + 1]);
  };
  const remove = (index: number): void => {
    set(rules.toSpliced(index, 1));
    setKeys(keys.toSpliced(index, 1));
  };
  return (
    <>
      <TextField at="description" label={t('Description')} />
      <p className="muted wide">
        {t('Only allow grants. Among the rules that match, the strictest wins, in any order.')}
      </p>
      {rules.map((rule, index) => (
        <Fieldset key={keys[index]} title={t('Rule {n}', { n: index + 1 })}>
          <SelectField
            at={['rules', index, 'decision']}
            label={t('Decision')}
            choices={named(['allow', 'ask', 'deny'], word)}
          />
          <ListField at={['rules', index, 'tools']} label={t('Tools')} placeholder="get_order, export_*" />
          <ListField at={['rules', index, 'groups']} label={t('Groups')} />
          <ListField at={['rules', index, 'agents']} label={t('Agents')} />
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
        <Button onClick={add}>{t('Add a rule')}</Button>
      </div>
    </>
  );
}

interface Row {
  readonly path: string;
  readonly operator: string;
  readonly text: string;
}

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

/** Undefined where a row is incomplete, or would silently take the place of another. */
function conditionsOf(rows: readonly Row[]): JsonObject | undefined {
  const when: JsonObject = {};
  for (const { path, operator, text } of rows) {
    const tests = objectIn(member(when, path.trim()));
    const value = valueOf({ operator, text });
    if (!path.trim() || !text || value === undefined || operator in tests) return undefined;
    setMember(when, path.trim(), { ...tests, [operator]: value });
  }
  return when;
}

function Conditions({ index, onRemove }: { index: number; onRemove: () => void }): ReactNode {
  const [typed, setTyped] = useState<Row[]>();
  const fault =
    typed && !conditionsOf(typed)
      ? t(
          'Fill in each condition, with half-width quotes and brackets, and use an operator only once on each argument.',
        )
      : undefined;
  const { value, faults, set } = useField(['rules', index, 'when'], fault);
  const rows =
    typed ??
    Object.entries(objectIn(value)).flatMap(([path, tests]) =>
      Object.entries(objectIn(tests)).map(([operator, operand]) => ({
        path,
        operator,
        text: textOf(operator, operand),
      })),
    );
  const change = (next: Row[]): void => {
    setTyped(next);
    set(next.length > 0 ? conditionsOf(next) : undefined);
  };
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
                    choices={Object.entries(operators)}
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
