import { limits } from './limits.js';

/** English text. With `wording`, its code and values, a client can say it in another language. */
export type Sentence = { message: string; wording?: Wording };
export type Wording = { code: string; values: Record<string, SentenceValue> };
export type SentenceValue = string | number | Sentence | SentenceValue[];

type WithoutFormat<Name> = Name extends `${infer Bare}:${string}` ? Bare : Name;

type NamesIn<Template> = Template extends `${string}{${infer Name}}${infer Rest}`
  ? (Name extends '' | `${string} ${string}` ? never : WithoutFormat<Name>) | NamesIn<Rest>
  : never;

type ValuesOf<Template> = [NamesIn<Template>] extends [never]
  ? []
  : [values: Record<NamesIn<Template>, SentenceValue>];

export type Say<Templates> = <Code extends keyof Templates & string>(
  code: Code,
  ...values: ValuesOf<Templates[Code]>
) => Sentence;

const placeholder = /\{(\w+)(?::(\w+))?\}/g;

/** A template asks for these by name, as in `{kinds:or}`. Any other list has commas. */
const separators: Readonly<Record<string, string>> = { or: ' or ', and: ' and ', clauses: '; ' };

/** Puts what `show` gives in place of each `{name}` or `{name:format}`. */
export const fillSentence = (
  template: string,
  values: Wording['values'],
  show: (value: SentenceValue, format: string) => string,
): string =>
  template.replace(placeholder, (whole, name: string, format: string = '') =>
    show(values[name] ?? whole, format),
  );

function inEnglish(value: SentenceValue, format: string): string {
  if (Array.isArray(value)) return value.map((item) => inEnglish(item, '')).join(separators[format] ?? ', ');
  return typeof value === 'object' ? value.message : String(value);
}

/** Makes a lib's `say` from its templates by code, in which `{name}` stands for a value. */
export function sayWith<Templates extends Record<string, string>>(templates: Templates): Say<Templates> {
  return (code, ...given) => {
    const values: Wording['values'] = given[0] ?? {};
    return { message: fillSentence(String(templates[code]), values, inEnglish), wording: { code, values } };
  };
}

/** The reverse of `say`, for a sentence that had to travel as text. Text that fits no template gets no wording. */
export function recognizeWith(templates: Readonly<Record<string, string>>): (message: string) => Sentence {
  // Of two templates that fit, the one with more words of its own is meant.
  const forms = Object.entries(templates)
    .map(formOf)
    .sort((a, b) => b.ownChars - a.ownChars);

  function recognize(message: string): Sentence {
    if (message.length > limits.recognizedCharsMax) return { message };
    for (const { code, pattern, slots } of forms) {
      const found = pattern.exec(message);
      if (!found) continue;
      const values = slots.map(
        ({ name, format }, index) => [name, valueOf(found[index + 1] ?? '', format)] as const,
      );
      return { message, wording: { code, values: Object.fromEntries(values) } };
    }
    return { message };
  }

  function valueOf(text: string, format: string): SentenceValue {
    const separator = separators[format];
    if (separator) return text.split(separator);
    const inner = recognize(text);
    return inner.wording ? inner : text;
  }

  return recognize;
}

interface Form {
  readonly code: string;
  readonly pattern: RegExp;
  readonly slots: readonly { name: string; format: string }[];
  readonly ownChars: number;
}

function formOf([code, template]: [string, string]): Form {
  const texts = template.replace(placeholder, '\0').split('\0');
  const escaped = texts.map((text) => text.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&'));
  return {
    code,
    pattern: new RegExp(`^${escaped.join('(.*?)')}$`, 's'),
    slots: [...template.matchAll(placeholder)].map(([, name = '', format = '']) => ({ name, format })),
    ownChars: texts.join('').length,
  };
}

/** Takes the sentence alone from a problem or a failure. */
export function sentenceOf(text: string | Sentence): Sentence {
  if (typeof text === 'string') return { message: text };
  return text.wording ? { message: text.message, wording: text.wording } : { message: text.message };
}
