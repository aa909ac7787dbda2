import type { RolloutView } from '#contracts';
import { fillSentence, type Sentence, type SentenceValue } from '#kernel';
import { when } from './format.js';
import { language } from './index.js';
import { word } from './words.js';

const files = import.meta.glob<Record<string, string>>('./server/*.json', { eager: true, import: 'default' });
const templates = new Map(Object.values(files).flatMap((file) => Object.entries(file)));

/** A template asks for these by name, as in `{state:word}`. */
const formats: Readonly<Record<string, (value: string) => string>> = { word, time: when };
const separators: Readonly<Record<string, string>> = { or: ' 或 ', clauses: '；' };

/** A sentence of the server, in the viewer's language. One that has no code, such as an upstream's, stays as it is. */
export function worded({ message, wording }: Sentence): string {
  const template = language.value === 'en' ? undefined : wording && templates.get(wording.code);
  return template === undefined ? message : fillSentence(template, wording?.values ?? {}, show);
}

function show(value: SentenceValue, format: string): string {
  if (Array.isArray(value)) return value.map((item) => show(item, format)).join(separators[format] ?? '、');
  return typeof value === 'object' ? worded(value) : (formats[format] ?? String)(String(value));
}

export const reasonOf = ({ reason, reasonWording }: RolloutView): string =>
  worded({ message: reason, wording: reasonWording });
