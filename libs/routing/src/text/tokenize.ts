import { stem } from 'porter2';
import { rowsOf } from './data-file.js';

/** `word`: a stem, or two characters of a script without spaces. `start`, `letters`: the first five, and any four, of a word. `character`: one of such a script. */
export interface Token {
  readonly term: string;
  readonly kind: 'word' | 'number' | 'start' | 'letters' | 'character';
  /** The text that it came from. */
  readonly source: string;
}

const stopWords = new Set(
  `a about after again all also am an and any are as at be because been before being both but by can could d did do does doing during each
   few for from further had has have having he hello her here hers hey hi him his how i if in into is it its just kindly let ll m me might more most
   much must my need no nor not of on once only or other our please re s same she should so some such t than thank thanks that the their them then
   there these they this those through to too us ve very want was we were what when where which while who whom why will with would you your`.split(
    /\s+/,
  ),
);
const stopCharacters = new Set(
  '的了吗呢吧啊我你您他她它们请帮是和与及或在有把给这那个一下也就都很想要のをはがにでとすまくださいしてかも',
);

// Korean has spaces, but its particles are written onto the word, so it is cut up in the same way.
const unspaced = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}ー\p{sc=Hangul}\p{sc=Thai}`;
const runs = new RegExp(
  String.raw`([${unspaced}]+)|[^\P{L}${unspaced}](?:[^\P{L}${unspaced}]|\p{M})*|\p{N}+`,
  'gu',
);
const units = new RegExp(String.raw`(?:[^\P{L}${unspaced}]|[\p{M}\p{N}])+|\S`, 'gu');

export const han = /\p{sc=Han}/u;

let simplifiedForms: Map<string, string> | undefined;

/** Full-width and traditional forms become the plain and simplified ones, and Latin letters lose their accents. */
export function normalize(text: string): string {
  if (/^[\t-~]*$/.test(text)) return text;
  return text
    .normalize('NFKD')
    .replace(/(?<=[a-z])\p{Mn}+/giu, '')
    .normalize('NFC')
    .replace(
      /\p{sc=Han}/gu,
      (char) =>
        (simplifiedForms ??= new Map(rowsOf('simplified') as Iterable<[string, string]>)).get(char) ?? char,
    );
}

/** What keywords are matched by: whole words, and every other character by itself. */
export const unitsOf = (text: string): string[] => normalize(text).toLowerCase().match(units) ?? [];

export const stemOf = (word: string): string | undefined => (stopWords.has(word) ? undefined : stem(word));

/** What analyze, analysis and analytics share, though their stems differ. */
export const startOf = (term: string): string | undefined =>
  /^[a-z]{5}/.test(term) ? `${term.slice(0, 5)}…` : undefined;

export const isStopCharacter = (char: string): boolean => stopCharacters.has(char);

export function tokenize(text: string): Token[] {
  const tokens: Token[] = [];
  const spaced = normalize(text)
    .replace(/(\p{Ll})(\p{Lu})/gu, '$1 $2')
    .replace(/(\p{Lu})(\p{Lu}\p{Ll}{2})/gu, '$1 $2')
    .toLowerCase();
  for (const [run, isUnspaced] of spaced.matchAll(runs)) {
    if (isUnspaced) addCharacters(Array.from(run), tokens);
    else if (run.length <= 40) addWord(run, tokens);
  }
  return tokens;
}

function addWord(source: string, tokens: Token[]): void {
  const term = stemOf(source);
  if (term === undefined) return;
  tokens.push({ term, kind: /^\p{N}/u.test(source) ? 'number' : 'word', source });
  const first = startOf(term);
  if (first) tokens.push({ term: first, kind: 'start', source });
  // These find a word inside a run-together name, and forms that stemming misses.
  const marked = /^\p{N}/u.test(source) ? '' : `^${source}$`;
  for (let start = 0; start + 4 <= marked.length; start++)
    tokens.push({ term: `~${marked.slice(start, start + 4)}`, kind: 'letters', source });
}

function addCharacters(chars: readonly string[], tokens: Token[]): void {
  const means = (char: string | undefined): char is string => char !== undefined && !stopCharacters.has(char);
  for (const [index, char] of chars.entries()) {
    const next = chars[index + 1];
    // Between stop characters, as in 我的猫, one character is the whole word.
    if (means(char))
      tokens.push({
        term: char,
        kind: means(next) || means(chars[index - 1]) ? 'character' : 'word',
        source: char,
      });
    if (next && (means(char) || means(next)))
      tokens.push({ term: char + next, kind: 'word', source: char + next });
  }
}
