import { lazy, Suspense, useState, type ReactNode } from 'react';
import type { NamesQuery, Page } from '#contracts';
import { err, isNumber, isObject, ok, readJson, textIn, writeJson, type Json, type Result } from '#kernel';
import { withQuery } from '../api/client.js';
import { useGet } from '../api/hooks.js';
import { t } from '../i18n/index.js';
import { worded } from '../i18n/worded.js';
import { pretty } from './code.js';
import { Input, Labelled, Select, type Choices, type LabelProps } from './form.js';
import { Loading } from './states.js';
import { useField, useTypedField, type At } from './draft.js';

const CodeEditor = lazy(() => import('./code-editor.js'));

export interface FieldProps extends LabelProps {
  readonly at: At;
}

interface TextProps extends FieldProps {
  readonly rows?: number;
  readonly suggestions?: readonly string[];
  readonly readOnly?: boolean;
  readonly placeholder?: string;
  readonly secret?: boolean;
}

export function TextField({ at, ...input }: TextProps): ReactNode {
  const { value, faults, set } = useField(at);
  return (
    <Input {...input} faults={faults} value={textIn(value)} onChange={(text) => set(text || undefined)} />
  );
}

type Read = (text: string) => Result<Json | undefined, string>;

function useTyped(
  at: At,
  write: (value: Json) => string,
  read: Read,
): { value: string; faults: string[]; onChange: (text: string) => void } {
  const { value, typed, faults, type } = useTypedField<string>(at, (text) =>
    text.trim() ? read(text) : ok(undefined),
  );
  return { value: typed ?? (value === undefined ? '' : write(value)), faults, onChange: type };
}

// A Chinese keyboard types full-width digits and commas.
export function readNumber(text: string): ReturnType<Read> {
  const read = readJson(text.normalize('NFKC'));
  return read.ok && isNumber(read.value) ? read : err(t('Must be a number'));
}

export function NumberField({ at, ...input }: TextProps): ReactNode {
  return <Input {...input} {...useTyped(at, writeJson, readNumber)} />;
}

interface ListProps extends TextProps {
  readonly numbers?: boolean;
  /** Its items are names of these, which are suggested as one types. */
  readonly of?: NamesQuery['of'];
}

export const useNames = (of: NamesQuery['of'] | undefined, part: string): string[] =>
  useGet<Page<string>>(of && withQuery('/api/names', { of, q: part.slice(0, 64) })).data?.items ?? [];

/** With `rows`, one item on each line. Otherwise they are separated by commas. */
export function ListField({ at, numbers, of, ...input }: ListProps): ReactNode {
  const write = (list: Json): string =>
    [list]
      .flat()
      .map(String)
      .join(input.rows ? '\n' : ', ');
  const read: Read = (text) => {
    const items = text
      .split(input.rows ? '\n' : /[,，、]/)
      .map((item) => item.trim())
      .filter(Boolean);
    return numbers
      ? items.every((item) => readNumber(item).ok)
        ? ok(items.map((item) => Number(item.normalize('NFKC'))))
        : err(t('Must be numbers, separated by commas'))
      : ok(items);
  };
  const typed = useTyped(at, write, read);
  const [isTyping, setTyping] = useState(false);
  const last = typed.value.split(/[,，、]/).at(-1) ?? '';
  const part = last.replaceAll('*', '').trim();
  const names = useNames(isTyping && part ? of : undefined, part).filter((name) => name !== last.trim());
  const onChange = (text: string): void => {
    typed.onChange(text);
    setTyping(true);
  };
  const take = (name: string): void => {
    typed.onChange(`${typed.value.slice(0, typed.value.length - last.trimStart().length)}${name}`);
    setTyping(false);
  };
  return (
    <Input {...input} {...typed} onChange={onChange}>
      {names.length > 0 && (
        <div className="row" role="group" aria-label={t('Suggestions')}>
          {names.map((name) => (
            <button key={name} type="button" className="chip" onClick={() => take(name)}>
              {name}
            </button>
          ))}
        </div>
      )}
    </Input>
  );
}

/** The choice '' leaves the value out. With `json`, each choice is the JSON of its value. */
export function SelectField({
  at,
  choices,
  json,
  fallback = '',
  ...label
}: FieldProps & { choices: Choices; json?: boolean; fallback?: string }): ReactNode {
  const { value, faults, set } = useField(at);
  const choose = (choice: string): void => {
    const read = json ? readJson(choice) : ok(choice);
    set(choice && read.ok ? read.value : undefined);
  };
  const chosen = json && value !== undefined ? writeJson(value) : textIn(value);
  return (
    <Labelled {...label} faults={faults}>
      {(control) => <Select {...control} value={chosen || fallback} choices={choices} onChange={choose} />}
    </Labelled>
  );
}

export function CheckField({ at, label, hint }: FieldProps): ReactNode {
  const { value, faults, set } = useField(at);
  return (
    <div className="check">
      <Labelled {...{ label, hint, faults }}>
        {(control) => (
          <input
            {...control}
            type="checkbox"
            checked={value === true}
            onChange={(event) => set(event.target.checked || undefined)}
          />
        )}
      </Labelled>
    </div>
  );
}

export function JsonField({ at, ...label }: FieldProps): ReactNode {
  const typed = useTyped(at, pretty, (text) => {
    const read = readJson(text);
    if (!read.ok) return err(t('Not valid JSON: {fault}', { fault: worded(read.error.sentence) }));
    return at.length > 0 || isObject(read.value) ? read : err(t('Must be an object'));
  });
  // The whole document is never left out.
  const onChange = (text: string): void => typed.onChange(at.length === 0 && !text.trim() ? '{}' : text);
  return (
    <Labelled {...label} wide faults={typed.faults}>
      {(control) => (
        <Suspense fallback={<Loading />}>
          <CodeEditor initial={typed.value} label={label.label} {...{ control, onChange }} />
        </Suspense>
      )}
    </Labelled>
  );
}

export function Fieldset({ title, children }: { title: string; children: ReactNode }): ReactNode {
  return (
    <fieldset className="wide">
      <legend>{title}</legend>
      <div className="fields">{children}</div>
    </fieldset>
  );
}

/** Fields that few entries have. They start in sight where one is set, and stay so when it is cleared. */
export function Folded({
  title,
  isSet,
  children,
}: {
  title: string;
  isSet: boolean;
  children: ReactNode;
}): ReactNode {
  const [open] = useState(isSet);
  return (
    <details className="wide" open={open}>
      <summary>{title}</summary>
      <div className="fields">{children}</div>
    </details>
  );
}

export function RateFields({ label }: { label: string }): ReactNode {
  return (
    <>
      <NumberField at="rateLimit.calls" label={label} />
      <NumberField at="rateLimit.perSeconds" label={t('In so many seconds')} />
    </>
  );
}
