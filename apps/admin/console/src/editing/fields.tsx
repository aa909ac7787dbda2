import { lazy, Suspense, useState, type ReactNode } from 'react';
import { err, isNumber, isObject, ok, readJson, textIn, writeJson, type Json, type Result } from '#kernel';
import { t } from '../i18n/index.js';
import { pretty } from '../ui/code.js';
import { Input, Labelled, Select, type Choices, type LabelProps } from '../ui/form.js';
import { Loading } from '../ui/states.js';
import { useField, type At } from './draft.js';

const CodeEditor = lazy(() => import('../ui/code-editor.js'));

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

/** For a value that is typed as text. The text stays as it was typed, whether or not it can be read yet. */
function useTyped(
  at: At,
  write: (value: Json) => string,
  read: Read,
): { value: string; faults: string[]; onChange: (text: string) => void } {
  const [typed, setTyped] = useState<{ text: string; fault?: string }>();
  const { value, faults, set } = useField(at, typed?.fault);
  return {
    value: typed?.text ?? (value === undefined ? '' : write(value)),
    faults,
    onChange(text) {
      const parsed = text.trim() ? read(text) : ok(undefined);
      setTyped({ text, fault: parsed.ok ? undefined : parsed.error });
      if (parsed.ok) set(parsed.value);
    },
  };
}

// A Chinese keyboard types full-width digits and commas.
export function readNumber(text: string): ReturnType<Read> {
  const read = readJson(text.normalize('NFKC'));
  return read.ok && isNumber(read.value) ? read : err(t('Must be a number'));
}

export function NumberField({ at, ...input }: TextProps): ReactNode {
  return <Input {...input} {...useTyped(at, writeJson, readNumber)} />;
}

/** With `rows`, one item on each line. Otherwise they are separated by commas. */
export function ListField({ at, numbers, ...input }: TextProps & { numbers?: boolean }): ReactNode {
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
  return <Input {...input} {...useTyped(at, write, read)} />;
}

/** The choice '' leaves the value out. With `json`, each choice is the JSON of its value. */
export function SelectField({
  at,
  choices,
  json,
  ...label
}: FieldProps & { choices: Choices; json?: boolean }): ReactNode {
  const { value, faults, set } = useField(at);
  const choose = (choice: string): void => {
    const read = json ? readJson(choice) : ok(choice);
    set(choice && read.ok ? read.value : undefined);
  };
  const chosen = json && value !== undefined ? writeJson(value) : textIn(value);
  return (
    <Labelled {...label} faults={faults}>
      {(control) => <Select {...control} value={chosen} choices={choices} onChange={choose} />}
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
    if (!read.ok) return err(t('Not valid JSON: {fault}', { fault: read.error.message }));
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

export function RateFields({ label }: { label: string }): ReactNode {
  return (
    <>
      <NumberField at="rateLimit.calls" label={label} />
      <NumberField at="rateLimit.perSeconds" label={t('In so many seconds')} />
    </>
  );
}
