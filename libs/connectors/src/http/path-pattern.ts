/** Whether a decoded segment fits one of a pattern, in which `*` stands for any text. */
function fitsSegment(segment: string, pattern = ''): boolean {
  const [start = '', ...rest] = pattern.split('*');
  if (rest.length === 0) return segment === start;
  const end = rest.pop() ?? '';
  return segment.startsWith(start) && segment.endsWith(end) && rest.every((part) => segment.includes(part));
}

/** In a pattern, `*` stays within a segment, and one `**` may span several. Routers often ignore case and a last slash. */
export function fitsPathPattern(path: string, pattern: string): boolean {
  const split = (text: string): string[] => text.toLowerCase().replace(/\/$/, '').split('/');
  const [segments, parts] = [split(path), split(pattern)];
  const at = parts.findIndex((part) => part.includes('**'));
  if (at >= 0 && segments.length > parts.length)
    segments.splice(at, 0, segments.splice(at, segments.length - parts.length + 1).join('/'));
  return segments.length === parts.length && segments.every((one, index) => fitsSegment(one, parts[index]));
}
