import { limits } from '#kernel';
import { loadToChinese, loadToEnglish, type Translation } from './text/dictionary.js';
import { han, normalize, startOf, tokenize } from './text/tokenize.js';
import { tuning } from './tuning.js';

/** One thing that a request says. A tool scores for the best of its terms. */
export interface Cue extends Translation {
  /** A part of a word is no match by itself. */
  readonly whole: boolean;
}

export interface Request {
  readonly text: string;
  readonly cues: readonly Cue[];
  /** Where it has several, each may ask for something else. */
  readonly clauses: readonly (readonly Cue[])[];
}

export interface Languages {
  /** Some tool is described in Chinese. */
  readonly chinese: boolean;
}

// Not at commas, which more often join the details of one request.
const clauseBreak =
  /[.?!;](?=\s|$)|[。\n]|(?<=\P{ASCII})[?!;]| (?:and|then|also|after that|as well as)\b|然后|接着|另外|同时|以及|并且|顺便|还有|最后/iu;

export async function readRequest(query: string, { chinese }: Languages): Promise<Request> {
  // Normalising can make text many times longer.
  const text = endsOf(normalize(endsOf(query)));
  const toEnglish = han.test(text) ? await loadToEnglish() : undefined;
  const toChinese = chinese && !toEnglish && /[a-z]{2}/i.test(text) ? await loadToChinese() : undefined;

  const parts = text.split(clauseBreak).map((clause) => {
    const cues = new Map<string, Cue>();
    for (const { term, kind, source } of tokenize(clause)) {
      const others = (kind === 'word' && toChinese?.translate(term)) || [];
      cues.set(term, {
        source,
        whole: kind === 'word' || kind === 'number',
        terms: [{ term, weight: tuning.tokens[kind] }, ...others],
      });
    }
    for (const { source, terms } of toEnglish?.translate(clause) ?? []) {
      cues.set(`=${source}`, { source, whole: true, terms: [...terms, ...terms.flatMap(startOfTerm)] });
    }
    return cues;
  });
  const clauses = parts
    .map((cues) => [...cues.values()].filter(({ whole }) => whole))
    .filter((cues) => cues.length > 0);
  const kept = limits.clausesMax / 2;
  return {
    text,
    cues: [...new Map(parts.flatMap((cues) => [...cues])).values()],
    clauses: clauses.length > 2 * kept ? [...clauses.slice(0, kept), ...clauses.slice(-kept)] : clauses,
  };
}

/** A gloss seldom has the very form that a tool's author chose. */
function startOfTerm({ term, weight }: Cue['terms'][number]): Cue['terms'] {
  const start = startOf(term);
  return start ? [{ term: start, weight: weight * tuning.translatedStart }] : [];
}

/** What is asked stands before or after a pasted document, seldom inside it. */
function endsOf(text: string): string {
  const half = limits.routedCharsMax / 2;
  return text.length > 2 * half ? `${text.slice(0, half)}\n${text.slice(-half)}` : text;
}
