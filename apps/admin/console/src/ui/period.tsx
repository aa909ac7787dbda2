import { useState, type ReactNode } from 'react';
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

const dateOf = (time: Date): string =>
  new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);

/** From midnight to midnight where the reader is, which is not always 24 hours. */
function wholeDay(date: string): { from: string; to: string } {
  const start = new Date(`${date}T00:00`);
  const end = new Date(start.getFullYear(), start.getMonth(), start.getDate() + 1);
  return { from: start.toISOString(), to: end.toISOString() };
}

/** Without a fallback, no period at all is a choice. */
export function Period({ fallback = '' }: { fallback?: string }): ReactNode {
  const [query, setQuery] = useUrlQuery();
  const [from, to] = [query.get('from') ?? fallback, query.get('to')];
  const isTime = (text: string | null): text is string =>
    /^\d{4}-.*T/.test(text ?? '') && Date.parse(text ?? '') > 0;
  const end = (text: string | null): string => (isTime(text) ? when(text) : (text ?? ''));
  const date = isTime(from) ? dateOf(new Date(from)) : '';
  const isDay = date !== '' && wholeDay(date).from === from && wholeDay(date).to === to;
  const isCustom = !isDay && (to !== null || (from !== '' && !spans.some(([span]) => span === from)));
  const choices: Choices = [
    ...(isCustom ? [['custom', `${end(from)} – ${end(to)}`] as const] : []),
    ...(fallback ? [] : [['', t('Any time')] as const]),
    ...spans.map(([span, name]) => [span, t(name)] as const),
    ['day', t('One day')],
  ];
  return (
    <span className="row">
      <Select
        label={t('Period')}
        value={isDay ? 'day' : isCustom ? 'custom' : from}
        choices={choices}
        onChange={(span) =>
          setQuery(span === 'day' ? wholeDay(dateOf(new Date())) : { from: span, to: undefined })
        }
      />
      {isDay && <DayInput date={date} onChange={(day) => setQuery(wholeDay(day), true)} />}
    </span>
  );
}

/** While a year is typed, the field passes through dates such as 0002. */
function DayInput({ date, onChange }: { date: string; onChange: (date: string) => void }): ReactNode {
  const [typed, setTyped] = useState<string>();
  return (
    <input
      type="date"
      aria-label={t('Day')}
      value={typed ?? date}
      onBlur={() => setTyped(undefined)}
      onChange={({ target: { value } }) => {
        setTyped(value);
        if (/^2\d{3}-/.test(value)) onChange(value);
      }}
    />
  );
}
