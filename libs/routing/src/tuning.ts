/** One set for every catalogue. docs/routing.md says how they were chosen, and what they achieve. */
export const tuning = {
  /** Each field's weight, and the length in words at which it gets exactly that. */
  fields: {
    name: { weight: 3, words: 3 },
    description: { weight: 1, words: 15 },
    parameters: { weight: 0.7, words: 30 },
    labels: { weight: 2, words: 5 },
    examples: { weight: 1, words: 40 },
  },
  /** BM25's k1 and b. */
  saturation: 2,
  lengthEffect: 0.3,
  tokens: { word: 1, number: 0.5, start: 0.3, letters: 0.1, character: 0.4 },

  /** A translation's weight, where it matches only a word's start. */
  translatedStart: 0.7,
  /** Each gloss's weight against the one before it, and the power by which its length lowers it. */
  laterGloss: 0.85,
  longerGloss: 0.3,
  /** For a Chinese word that is not the longest match, and for one of a single character. */
  otherReading: 0.4,
  oneCharacter: 0.5,

  /** The best clause's part in a score, against 1 for the whole request. */
  clause: 0.35,
  /** A clause is measured against at least this share of the whole request's best score. */
  clauseFloor: 0.15,

  /** The examples' part in a score, against 1 for the definition, and the definition's worth in their place. */
  examples: 1,
  standIn: 0.7,
  /** Added to their part as nearly every tool comes to have some, when none is left to be pushed down. */
  examplesEverywhere: 2,
};
