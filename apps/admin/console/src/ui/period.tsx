import type { ReactNode } from 'react';
import { when } from '../i18n/format.js';
import { t, type Phrase } from '../i18n/index.js';
import { Select, type Choices } from './form.js';
import { useUrlQuery } from './page.js';

const spans: readonly [string, Phrase][] = [
  ['1h', 'Last hour'],
  ['24h', 'Last 24 hours'],
  ['7d', 'Last 7 days'],
  ['30d', 'Last 30 days'],
  ['365d', 'Last year'],
];

/** So that a chart's days are the reader's own, to the nearest hour. */
export function utcOffset(): string {
  const hours = Math.round(-new Date().getTimezoneOffset() / 60);
  return `${hours < 0 ? '-' : '+'}${String(Math.abs(hours)).padStart(2, '0')}:00`;
}

/** Without a fallback, no period at all is a choice. */
export function Period({ fallback = '' }: { fallback?: string }): ReactNode {
  const [query, setQuery] = useUrlQuery();
  const [from, to] = [query.get('from') ?? fallback, query.get('to')];
  const end = (text: string | null): string =>
    text && /T/.test(text) && Date.parse(text) ? when(text) : (text ?? '');
  const isCustom = to !== null || (from !== '' && !spans.some(([span]) => span === from));
  const choices: Choices = [
    ...(isCustom ? [['custom', `${end(from)} – ${end(to)}`] as const] : []),
    ...(fallback ? [] : [['', t('Any time')] as const]),
    ...spans.map(([span, name]) => [span, t(name)] as const),
  ];
  return (
    <Select
      label={t('Period')}
      value={isCustom ? 'custom' : from}
      choices={choices}
      onChange={(span) => setQuery({ from: span, to: undefined })}
    />
  );
}
