import { diffLines } from 'diff';
import { useMemo, type ReactNode } from 'react';
import { t } from '../i18n/index.js';
import { JsonView, pretty, visible } from './code.js';

const context = 3;
const linesMax = 3000;

const textOf = (value: unknown): string =>
  value === undefined || value === null ? '' : `${typeof value === 'string' ? value : pretty(value)}\n`;

export function Diff({ before, after }: { before: unknown; after: unknown }): ReactNode {
  const parts = useMemo(() => diffLines(textOf(before), textOf(after), { timeout: 200 }), [before, after]);
  const lines = parts?.flatMap(({ value, added, removed }) => {
    const all = value.slice(0, -1).split('\n');
    const isLong = !added && !removed && all.length > 2 * context + 1;
    return (isLong ? [...all.slice(0, context), '⋯', ...all.slice(-context)] : all).map((text) => ({
      text,
      added,
      removed,
    }));
  });
  if (!lines || lines.length > linesMax)
    return (
      <>
        <p className="muted">{t('Too much changed to compare line by line.')}</p>
        <JsonView value={{ before, after }} />
      </>
    );
  return (
    <pre className="diff" tabIndex={0}>
      {lines.map(({ text, added, removed }, index) => {
        const Line = added ? 'ins' : removed ? 'del' : 'span';
        return (
          <Line key={index}>
            {added ? '+' : removed ? '-' : ' '} {visible(text)}
          </Line>
        );
      })}
    </pre>
  );
}
