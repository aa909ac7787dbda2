import { Posting, slotOf, weightOf } from './postings.js';
import type { Cue } from './read-request.js';
import { tuning } from './tuning.js';

/** An inverted index, scored by BM25. */
export class TermIndex {
  private readonly postings = new Map<string, Posting>();
  private tools = 0;
  /** Scratch space: what each slot has scored for the cue at hand. All zero between cues. */
  private best = new Float32Array(0);

  add(slot: number, terms: ReadonlyMap<string, number>): void {
    this.tools += Number(terms.size > 0);
    for (const [term, weight] of terms) {
      const posting = this.postings.get(term) ?? new Posting();
      if (posting.size === 0) this.postings.set(term, posting);
      posting.add(slot, weight);
    }
  }

  remove(slot: number, terms: ReadonlyMap<string, number>): void {
    this.tools -= Number(terms.size > 0);
    for (const term of terms.keys()) {
      const posting = this.postings.get(term);
      posting?.remove(slot);
      if (posting?.size === 0) this.postings.delete(term);
    }
  }

  get size(): number {
    return this.tools;
  }

  matches(slot: number, { terms }: Cue): boolean {
    return terms.some(({ term }) => this.postings.get(term)?.has(slot));
  }

  /** Adds each tool's score to `scores`. */
  score(cues: readonly Cue[], scores: Float32Array): void {
    if (this.best.length < scores.length) this.best = new Float32Array(2 * scores.length);
    const { best } = this;
    for (const { terms } of cues) {
      const found = terms.flatMap(({ term, weight }) => {
        const posting = this.postings.get(term);
        return posting ? [{ posting, weight }] : [];
      });
      for (const { posting, weight } of found) {
        const worth =
          weight *
          (tuning.saturation + 1) *
          Math.log(1 + (this.tools - posting.size + 0.5) / (posting.size + 0.5));
        if (found.length === 1) addAll(posting, worth, scores);
        else addBest(posting, worth, scores, best);
      }
      for (const { posting } of found.length > 1 ? found : []) {
        for (let place = 0; place < posting.size; place++) best[slotOf(posting.entries[place] ?? 0)] = 0;
      }
    }
  }
}

function addAll({ entries, size }: Posting, worth: number, scores: Float32Array): void {
  for (let place = 0; place < size; place++) {
    const entry = entries[place] ?? 0;
    scores[slotOf(entry)] = (scores[slotOf(entry)] ?? 0) + worth * weightOf(entry);
  }
}

function addBest({ entries, size }: Posting, worth: number, scores: Float32Array, best: Float32Array): void {
  for (let place = 0; place < size; place++) {
    const entry = entries[place] ?? 0;
    const slot = slotOf(entry);
    const gain = worth * weightOf(entry) - (best[slot] ?? 0);
    if (gain <= 0) continue;
    best[slot] = (best[slot] ?? 0) + gain;
    scores[slot] = (scores[slot] ?? 0) + gain;
  }
}
