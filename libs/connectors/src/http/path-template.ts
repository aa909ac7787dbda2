const placeholder = /\{([^{}]+)\}/g;

export const placeholdersOf = (template: string): string[] =>
  template.includes('{') ? [...template.matchAll(placeholder)].map(([, name]) => name ?? '') : [];

export const isDotSegment = (segment: string): boolean => /^(\.|%2e){1,2}$/i.test(segment);

/** Why `template` cannot be used, if so. */
export function faultInTemplate(template: string): string | undefined {
  const literal = template.replace(placeholder, 'x');
  if (template !== '' && !/^[/?]/.test(template))
    return "must start with /. It is appended to the upstream's URL";
  if (/[{}]/.test(literal)) return 'has a brace that is not part of a {name}';
  if (/[#\\\p{Cc}\p{Surrogate}]/u.test(literal)) return 'must not hold #, \\ or a control character';
  if (literal.split('?')[0]?.split('/').some(isDotSegment)) return 'must not have a . or .. segment';
  return undefined;
}

/** Puts `fill`'s text, already encoded, in place of each `{name}`, and encodes what the admin left raw. */
export function fillTemplate(template: string, fill: (name: string) => string): string {
  if (/^[\w/.-]*$/.test(template)) return template;
  return template
    .split(placeholder)
    .map((part, index) =>
      index % 2 === 1 ? fill(part) : part.replace(/[^!-~]+|["<>`]/gu, encodeURIComponent),
    )
    .join('');
}
