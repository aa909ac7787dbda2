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
  /** The fixed pieces of the whole. */
  readonly pieces: readonly string[];
}

function readPattern(written: string): Pattern {
  const segments = segmentsOf(written);
  return {
    written,
    parts: segments.map((segment) => segment.split(/\*+/)),
    spanAt: segments.findIndex((segment) => segment.includes('**')),
    pieces: segments.join('/').split(/\*+/),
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
  const segments = segmentsOf(path);
  // A server that decodes a slash before it routes may take slashes in any parameter, as Vault does in a mount's name.
  const decoded = /%2F|%5C/i.test(path) && segmentsOf(path.replace(/%2F|%5C/gi, '/')).join('/');
  return patterns.find(
    (pattern) => fits(segments, pattern) || (decoded && fitsPieces(decoded, pattern.pieces)),
  )?.written;
}
