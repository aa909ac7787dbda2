import { v7 } from 'uuid';

/** A UUIDv7, so ids sort by time. */
export const newId = (): string => v7();

export const isId = (text: string): boolean => /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i.test(text);

export const timeOfId = (id: string): Date => new Date(parseInt(id.slice(0, 8) + id.slice(9, 13), 16));

/** Sorts before every id made at `time` or later, and after every earlier one. */
export function firstIdAt(time: Date | number): string {
  const hex = Math.max(0, Math.floor(Number(time)))
    .toString(16)
    .padStart(12, '0');
  return `${hex.slice(0, 8)}-${hex.slice(8)}-0000-0000-000000000000`;
}
