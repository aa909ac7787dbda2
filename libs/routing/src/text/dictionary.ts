import { paced } from '#kernel';
import { tuning } from '../tuning.js';
import { rowsOf } from './data-file.js';
import { isStopCharacter, stemOf } from './tokenize.js';

/** One word of a request in the other language: its translations, of which a tool needs only one. */
export interface Translation {
  readonly source: string;
  readonly terms: readonly { readonly term: string; readonly weight: number }[];
}

const wordCharsMax = 6;

/** Each gloss's stems. Later and longer glosses say less of the word. */
function termsOf(glosses: readonly string[]): Map<string, number> {
  const terms = new Map<string, number>();
  for (const [place, gloss] of glosses.entries()) {
    const stems = gloss.split(' ').flatMap((word) => stemOf(word) ?? []);
    for (const term of stems)
      terms.set(
        term,
        Math.max(terms.get(term) ?? 0, tuning.laterGloss ** place / stems.length ** tuning.longerGloss),
      );
  }
  return terms;
}

/** Chinese to English, by word. */
export class ToEnglish {
  private constructor(private readonly glosses: ReadonlyMap<string, string>) {}

  static async load(): Promise<ToEnglish> {
    const glosses = new Map<string, string>();
    for await (const [word = '', ...own] of paced(rowsOf('glosses'))) glosses.set(word, own.join('\t'));
    return new ToEnglish(glosses);
  }

  /** Every word that the normalised text could hold, since where words end cannot be told for sure. */
  translate(text: string): Translation[] {
    const found = new Map<string, number>();
    for (const [run] of text.matchAll(/\p{sc=Han}+/gu)) {
      for (let start = 0, next = 0; start < run.length; start++) {
        const words = Array.from({ length: Math.min(wordCharsMax, run.length - start) }, (_, extra) =>
          run.slice(start, start + extra + 1),
        );
        const known = words.filter(
          (word) => this.glosses.has(word) && !Array.from(word).every(isStopCharacter),
        );
        // The longest match from the left is the likeliest reading.
        const likeliest = start >= next ? known.at(-1) : undefined;
        if (likeliest) next = start + likeliest.length;
        for (const word of known.filter((other) => other === likeliest || other.length > 1)) {
          const weight = word !== likeliest ? tuning.otherReading : word.length > 1 ? 1 : tuning.oneCharacter;
          found.set(word, Math.max(found.get(word) ?? 0, weight));
        }
      }
    }
    return [...found].map(([source, own]) => ({
      source,
      terms: [...termsOf(this.glosses.get(source)?.split('\t') ?? [])].map(([term, weight]) => ({
        term,
        weight: own * weight,
      })),
    }));
  }
}

/** English to Chinese, by stem. */
export class ToChinese {
  private constructor(private readonly words: ReadonlyMap<string, Translation['terms']>) {}

  static async load(): Promise<ToChinese> {
    const words = new Map<string, { term: string; weight: number }[]>();
    // Tools are indexed by pairs of characters, so the words of two characters are the ones that can match exactly.
    for await (const [word = '', ...glosses] of paced(rowsOf('glosses'))) {
      for (const [stem, weight] of word.length === 2 ? termsOf(glosses) : []) {
        if (weight >= 0.7) (words.get(stem) ?? words.set(stem, []).get(stem))?.push({ term: word, weight });
      }
    }
    return new ToChinese(words);
  }

  translate(stem: string): Translation['terms'] {
    return this.words.get(stem) ?? [];
  }
}

let toEnglish: Promise<ToEnglish> | undefined;
let toChinese: Promise<ToChinese> | undefined;

// Each is loaded by the first request that needs it.
export const loadToEnglish = (): Promise<ToEnglish> => (toEnglish ??= ToEnglish.load());
export const loadToChinese = (): Promise<ToChinese> => (toChinese ??= ToChinese.load());
