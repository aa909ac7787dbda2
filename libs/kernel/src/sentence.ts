/** English text. With `wording`, its code and values, a client can say it in another language. */
export type Sentence = { message: string; wording?: Wording };
export type Wording = { code: string; values: Record<string, SentenceValue> };
export type SentenceValue = string | number | Sentence | SentenceValue[];

type NamesIn<Template> = Template extends `${string}{${infer Name}}${infer Rest}`
  ? (Name extends '' | `${string} ${string}` ? never : Name) | NamesIn<Rest>
  : never;

type ValuesOf<Template> = [NamesIn<Template>] extends [never]
  ? []
  : [values: Record<NamesIn<Template>, SentenceValue>];

export type Say<Templates> = <Code extends keyof Templates & string>(
  code: Code,
  ...values: ValuesOf<Templates[Code]>
) => Sentence;

/** Makes a lib's `say` from its templates by code, in which `{name}` stands for a value. */
export function sayWith<Templates extends Record<string, string>>(templates: Templates): Say<Templates> {
  return (code, ...given) => {
    const values: Wording['values'] = given[0] ?? {};
    const message = String(templates[code]).replace(/\{(\w+)\}/g, (whole, name: string) =>
      inEnglish(values[name] ?? whole),
    );
    return { message, wording: { code, values } };
  };
}

function inEnglish(value: SentenceValue): string {
  if (Array.isArray(value)) return value.map(inEnglish).join(', ');
  return typeof value === 'object' ? value.message : String(value);
}

/** Takes the sentence alone from a problem or a failure. */
export function sentenceOf(text: string | Sentence): Sentence {
  if (typeof text === 'string') return { message: text };
  return text.wording ? { message: text.message, wording: text.wording } : { message: text.message };
}
