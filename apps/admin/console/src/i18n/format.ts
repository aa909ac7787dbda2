import { language } from './index.js';

export const none = '–';

const formats = new Map<string, Intl.DateTimeFormat>();

export function formatTime(time: string | number, options: Intl.DateTimeFormatOptions): string {
  const key = language.value + JSON.stringify(options);
  const format =
    formats.get(key) ?? new Intl.DateTimeFormat(language.value, { hourCycle: 'h23', ...options });
  formats.set(key, format);
  return format.format(new Date(time));
}

export const clock = { hour: '2-digit', minute: '2-digit' } as const;
export const day = { month: 'short', day: 'numeric' } as const;

export function when(time: string): string {
  const year = new Date(time).getFullYear() === new Date().getFullYear() ? undefined : 'numeric';
  return formatTime(time, { year, ...day, ...clock, second: '2-digit' });
}

export const count = (value: number): string => value.toLocaleString(language.value);

/** Rounding never hides that a share is neither none nor all. */
export function percent(share: number | null | undefined): string {
  if (typeof share !== 'number') return none;
  if (share > 0 && share < 0.001) return '<0.1%';
  return share > 0.999 && share < 1 ? '>99.9%' : `${Number((100 * share).toFixed(1))}%`;
}

export function duration(ms: number | null | undefined): string {
  if (typeof ms !== 'number') return none;
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 120_000) return `${Number((ms / 1000).toFixed(1))} s`;
  return ms < 7_200_000 ? `${Math.round(ms / 60_000)} min` : `${Number((ms / 3_600_000).toFixed(1))} h`;
}
