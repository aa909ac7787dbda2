import { useEffect, useRef, type ReactNode } from 'react';
import type { Pages } from '../api/hooks.js';
import { t } from '../i18n/index.js';
import { Button, type ButtonProps } from './button.js';
import { Loaded } from './states.js';

export interface Column<T> {
  readonly name: string;
  readonly cell: (row: T) => ReactNode;
  /** In pixels. Columns without one share the rest. */
  readonly width?: number;
  /** `extra`: left out beside an open panel. `wrap`: never cut short. */
  readonly kind?: 'number' | 'extra' | 'extra number' | 'wrap' | 'actions';
}

interface TableProps<T> {
  readonly columns: readonly Column<T>[];
  readonly keyOf: (row: T) => string;
  readonly empty?: ReactNode;
  /** With `onOpen`, rows open in a panel, and J and K move between them. */
  readonly open?: string | null;
  readonly onOpen?: (key: string | undefined) => void;
}

export function Table<T>({
  rows,
  columns,
  keyOf,
  empty,
  open,
  onOpen,
}: TableProps<T> & { rows: readonly T[] }): ReactNode {
  const body = useRef<HTMLTableSectionElement>(null);
  useEffect(() => {
    if (!onOpen) return undefined;
    const move = ({ key, target, ctrlKey, metaKey, altKey }: KeyboardEvent): void => {
      if (
        ctrlKey ||
        metaKey ||
        altKey ||
        (target instanceof Element && target.closest('input, textarea, select, dialog, [contenteditable]'))
      )
        return;
      if (key === 'Escape' && open) onOpen(undefined);
      const index = rows.findIndex((row) => keyOf(row) === open) + (key === 'j' ? 1 : -1);
      const next = key === 'j' || key === 'k' ? rows[index] : undefined;
      if (!next) return;
      onOpen(keyOf(next));
      body.current?.rows[index]?.querySelector('button')?.focus();
    };
    document.addEventListener('keydown', move);
    return () => document.removeEventListener('keydown', move);
  });
  if (rows.length === 0) return empty;
  return (
    <div className="scrolls">
      <table className={onOpen && 'opens'}>
        <thead>
          <tr>
            {columns.map(({ name, width, kind }) => (
              <th key={name} className={kind} style={{ width }}>
                <span>{name}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody ref={body}>
          {rows.map((row) => (
            <tr
              key={keyOf(row)}
              aria-current={keyOf(row) === open || undefined}
              onClick={() => onOpen?.(keyOf(row))}
            >
              {columns.map(({ name, cell, kind }, index) => (
                <td key={name} className={kind} data-name={name}>
                  {onOpen && index === 0 ? (
                    <button type="button" className="bare">
                      {cell(row)}
                    </button>
                  ) : (
                    cell(row)
                  )}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export const ShowMore = (button: Pick<ButtonProps, 'busy' | 'onClick'>): ReactNode => (
  <div className="row center">
    <Button {...button}>{t('Show more')}</Button>
  </div>
);

export function More<T>({ pages }: { pages: Pages<T> }): ReactNode {
  return (
    pages.hasNextPage && (
      <ShowMore busy={pages.isFetchingNextPage} onClick={() => void pages.fetchNextPage()} />
    )
  );
}

export function PagedTable<T>({ pages, ...table }: TableProps<T> & { pages: Pages<T> }): ReactNode {
  return (
    <Loaded query={pages}>
      {(rows) => (
        <>
          <Table {...table} rows={rows} />
          <More pages={pages} />
        </>
      )}
    </Loaded>
  );
}
