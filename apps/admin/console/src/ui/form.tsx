import { useId, type ReactNode } from 'react';

export function Form({
  className,
  onSubmit,
  children,
}: {
  className?: string;
  onSubmit: () => void;
  children: ReactNode;
}): ReactNode {
  return (
    <form
      className={className}
      onSubmit={(event) => {
        event.preventDefault();
        event.stopPropagation();
        onSubmit();
      }}
    >
      {children}
    </form>
  );
}

export interface ControlProps {
  readonly id: string;
  readonly 'aria-describedby': string;
  readonly 'aria-invalid': boolean;
}

export interface LabelProps {
  readonly label: string;
  readonly hint?: string;
  readonly wide?: boolean;
}

interface LabelledProps extends LabelProps {
  readonly faults?: readonly string[];
  readonly children: (props: ControlProps) => ReactNode;
}

export function Labelled({ label, hint, wide, faults = [], children }: LabelledProps): ReactNode {
  const id = useId();
  return (
    <div className={wide ? 'field wide' : 'field'}>
      <label htmlFor={id}>{label}</label>
      {children({ id, 'aria-describedby': `${id}-notes`, 'aria-invalid': faults.length > 0 })}
      <div id={`${id}-notes`}>
        {faults.map((fault) => (
          <p key={fault} className="bad">
            {fault}
          </p>
        ))}
        {hint && <p className="muted">{hint}</p>}
      </div>
    </div>
  );
}

export type Choices = readonly (readonly [value: string, name: string])[];

export const named = (values: readonly string[], nameOf = (value: string) => value): Choices =>
  values.map((value) => [value, nameOf(value)]);

interface SelectProps extends Partial<ControlProps> {
  readonly label?: string;
  readonly value: string;
  readonly choices: Choices;
  readonly onChange: (value: string) => void;
}

/** A value that is not among the choices is shown too, so that it is never changed unseen. */
export function Select({ label, value, choices, onChange, ...control }: SelectProps): ReactNode {
  const all: Choices = choices.some(([choice]) => choice === value) ? choices : [[value, value], ...choices];
  return (
    <select {...control} aria-label={label} value={value} onChange={(event) => onChange(event.target.value)}>
      {all.map(([choice, name]) => (
        <option key={choice} value={choice}>
          {name}
        </option>
      ))}
    </select>
  );
}

interface InputProps extends LabelProps {
  readonly value: string;
  readonly onChange: (value: string) => void;
  readonly required?: boolean;
  readonly suggestions?: readonly string[];
  readonly faults?: readonly string[];
  readonly rows?: number;
  readonly secret?: boolean;
  readonly readOnly?: boolean;
  readonly placeholder?: string;
  readonly children?: ReactNode;
}

export function Input({
  label,
  hint,
  wide,
  faults,
  onChange,
  suggestions,
  rows,
  secret,
  children,
  ...rest
}: InputProps): ReactNode {
  const list = useId();
  const shared = {
    ...rest,
    spellCheck: false,
    autoComplete: secret ? 'new-password' : 'off',
    onChange: (event: { target: { value: string } }) => onChange(event.target.value),
  };
  return (
    <Labelled {...{ label, hint, wide, faults }}>
      {(control) => (
        <>
          {rows ? (
            <textarea {...control} {...shared} rows={rows} />
          ) : (
            <input {...control} {...shared} type={secret ? 'password' : 'text'} list={suggestions && list} />
          )}
          {suggestions && (
            <datalist id={list}>
              {suggestions.slice(0, 1000).map((name) => (
                <option key={name} value={name} />
              ))}
            </datalist>
          )}
          {children}
        </>
      )}
    </Labelled>
  );
}
