import { preference } from '../store.js';
import zh from './zh.json';

export const language = preference(
  'lang',
  ['en', 'zh-CN'],
  navigator.language.startsWith('zh') ? 'zh-CN' : 'en',
);

/** English text that has its Chinese. A phrase without one does not compile. */
export type Phrase = keyof typeof zh;

export function t(phrase: Phrase, values: Record<string, string | number> = {}): string {
  return (language.value === 'en' ? phrase : zh[phrase]).replace(/\{(\w+)\}/g, (whole, name: string) =>
    String(values[name] ?? whole),
  );
}
