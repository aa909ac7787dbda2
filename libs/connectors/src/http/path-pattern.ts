import { unescape } from 'node:querystring';

/** Whether `text` is the pieces in their order, with at least one character between each two. */
export function fitsPieces(text: string, pieces: readonly string[]): boolean {
  const [start = '', end = ''] = [pieces[0], pieces.at(-1)];
  if (pieces.length === 1) return text === start;
  if (!text.startsWith(start) || !text.endsWith(end)) return false;
  let at = start.length;
  for (const piece of pieces.slice(1, -1)) {
    const found = text.indexOf(piece, at + 1);
    if (found < 0) return false;
    at = found + piece.length;
  }
  return at < text.length - end.length;
}

/** Routers often ignore case, a doubled slash and a last one. */
export const segmentsOf = (path: string): string[] =>
  path
    .split('/')
    .filter(Boolean)
    .map((segment) => unescape(segment).toLowerCase());

interface Pattern {
  readonly written: string;
  /** The fixed pieces of each segment. */
  readonly parts: readonly string[][];
  /** Which segment has the `**`, or -1. */
  readonly spanAt: number;
}

function readPattern(written: string): Pattern {
  const segments = segmentsOf(written);
  return {
    written,
    parts: segments.map((segment) => segment.split(/\*+/)),
    spanAt: segments.findIndex((segment) => segment.includes('**')),
  };
}

function fits(segments: readonly string[], { parts, spanAt }: Pattern): boolean {
  const extra = segments.length - parts.length;
  if (extra < 0 || (extra > 0 && spanAt < 0)) return false;
  return parts.every((pieces, index) =>
    fitsPieces(
      index === spanAt
        ? segments.slice(index, index + extra + 1).join('/')
        : (segments[index < spanAt ? index : index + extra] ?? ''),
      pieces,
    ),
  );
}

const readPatterns = new WeakMap<readonly string[], Pattern[]>();

/** The first pattern that an encoded path fits. In one, `*` stays within a segment, and one `**` may span several. */
export function findPathPattern(path: string, written: readonly string[]): string | undefined {
  const patterns = readPatterns.get(written) ?? written.map(readPattern);
  readPatterns.set(written, patterns);
  // Some servers decode a slash before they route, and some after.
  const readings = [...new Set([path, path.replace(/%2F|%5C/gi, '/')])].map(segmentsOf);
  return patterns.find((pattern) => readings.some((segments) => fits(segments, pattern)))?.written;
}
