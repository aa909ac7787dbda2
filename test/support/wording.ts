import { readdirSync, readFileSync } from 'node:fs';
import { fillSentence, type Sentence, type SentenceValue } from '#kernel';

const folder = 'apps/admin/console/src/i18n/server';
const templates: Record<string, string> = Object.assign(
  {},
  ...readdirSync(folder).map((file) => JSON.parse(readFileSync(`${folder}/${file}`, 'utf8'))),
);

/** Throws where the sentence, or one inside it, lacks a code, a Chinese template or a value. */
export function inChinese({ message, wording }: Sentence): string {
  const template = wording && templates[wording.code];
  if (!template) throw new Error(`No Chinese for: ${message}`);
  for (const [, name] of template.matchAll(/\{(\w+)[:}]/g)) expect(wording.values).toHaveProperty([name]);
  return fillSentence(template, wording.values, show);
}

function show(value: SentenceValue): string {
  if (Array.isArray(value)) return value.map(show).join('、');
  return typeof value === 'object' ? inChinese(value) : String(value);
}
