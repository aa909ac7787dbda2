import { Keywords } from './keywords.js';
import { readRequest, type Cue, type Request } from './read-request.js';
import { TermIndex } from './term-index.js';
import { han } from './text/tokenize.js';
import { definitionTerms, exampleTerms, type ToolText } from './tool-text.js';
import { tuning } from './tuning.js';

export type Entry = ToolText & { readonly pinned?: boolean };

export interface Ranked<T> {
  readonly entry: T;
  readonly score: number;
  readonly reason: 'pinned' | 'keyword' | 'text';
  readonly matched: string[];
}

/** Ranks tools for a request. Tools come and go one at a time, and nothing is ever rebuilt. */
export class RouteIndex<T extends Entry> {
  private readonly entries: (T | undefined)[] = [];
  private readonly freeSlots: number[] = [];
  private readonly pinned = new Set<number>();
  private readonly definitions = new TermIndex();
  // Apart from the definitions, so that examples on some tools do not change what a word is worth for the others.
  private readonly examples = new TermIndex();
  private readonly keywords = new Keywords();
  private inChinese = 0;

  /** Returns the slot to remove it by. */
  add(entry: T): number {
    const slot = this.freeSlots.pop() ?? this.entries.length;
    this.entries[slot] = entry;
    this.change(slot, entry, 'add');
    if (entry.pinned) this.pinned.add(slot);
    return slot;
  }

  remove(slot: number): void {
    const entry = this.entries[slot];
    if (!entry) return;
    this.change(slot, entry, 'remove');
    this.pinned.delete(slot);
    this.entries[slot] = undefined;
    this.freeSlots.push(slot);
  }

  /** `accepts` filters before the cut, and is asked only of tools that could make it. */
  async search(query: string, limit: number, accepts: (entry: T) => boolean): Promise<Ranked<T>[]> {
    const request = await readRequest(query, { chinese: this.inChinese > 0 });
    const byKeyword = this.keywords.find(request.text);
    const verdicts = new Int8Array(this.entries.length);
    const offered = (slot: number): boolean => {
      const entry = this.entries[slot];
      verdicts[slot] ||= entry && accepts(entry) ? 1 : -1;
      return verdicts[slot] === 1;
    };
    const scores = this.score(request, offered);

    const chosen = new Map<number, Ranked<T>['reason']>();
    const take = (reason: Ranked<T>['reason'], slots: readonly number[] | 'all', fits = offered): void => {
      for (const slot of this.top(
        slots,
        scores,
        limit - chosen.size,
        (other) => !chosen.has(other) && fits(other),
      ))
        chosen.set(slot, reason);
    };
    take('pinned', [...this.pinned]);
    take('keyword', [...byKeyword.keys()]);
    take('text', 'all', (slot) => (scores[slot] ?? 0) > 0 && offered(slot));

    return [...chosen].flatMap(([slot, reason]) => {
      const entry = this.entries[slot];
      const matched = [
        ...new Set([...(byKeyword.get(slot) ?? []), ...this.wordsMatched(slot, request.cues)]),
      ];
      // A few letters or one character in common give a score, and are no match.
      return entry && (reason !== 'text' || matched.length > 0)
        ? { entry, reason, matched, score: Math.round(1000 * (scores[slot] ?? 0)) / 1000 }
        : [];
    });
  }

  private change(slot: number, entry: T, how: 'add' | 'remove'): void {
    this.definitions[how](slot, definitionTerms(entry));
    this.examples[how](slot, exampleTerms(entry));
    this.keywords[how](slot, entry.keywords);
    if (han.test(entry.description)) this.inChinese += how === 'add' ? 1 : -1;
  }

  /** Each score is a share of the best one that this caller is offered, for the whole request and for a clause. */
  private score({ cues, clauses }: Request, offered: (slot: number) => boolean): Float32Array {
    const size = this.entries.length;
    const scores = new Float32Array(size);
    const part = new Float32Array(size);
    this.definitions.score(cues, scores);
    if (this.examples.size > 0) {
      this.examples.score(cues, part);
      const worth =
        tuning.examples + tuning.examplesEverywhere * (this.examples.size / this.definitions.size) ** 4;
      // A tool's definition stands in for its examples where it matches better, so having none costs it little.
      for (let slot = 0; slot < size; slot++) {
        const own = scores[slot] ?? 0;
        scores[slot] = own + worth * Math.max(part[slot] ?? 0, tuning.standIn * own);
      }
    }
    const top = highest(scores, offered);
    if (top === 0) return scores;
    const bestClause = new Float32Array(size);
    for (const clause of clauses.length > 1 ? clauses : []) {
      this.definitions.score(clause, part.fill(0));
      // A clause that matches little, such as "thanks a lot", is measured against more than its own best.
      keepHigher(bestClause, part, 1 / Math.max(highest(part, offered), tuning.clauseFloor * top));
    }
    const weight = clauses.length > 1 ? tuning.clause : 0;
    for (let slot = 0; slot < size; slot++) {
      // Squared, so that mostly a clause's winner gains.
      const share = bestClause[slot] ?? 0;
      scores[slot] = ((scores[slot] ?? 0) / top + weight * share * share) / (1 + weight);
    }
    return scores;
  }

  /** The request's words that a tool has: whole, translated, or most of their letters. */
  private wordsMatched(slot: number, cues: readonly Cue[]): string[] {
    const words = new Map<string, number>();
    for (const cue of cues) {
      if (this.definitions.matches(slot, cue) || this.examples.matches(slot, cue))
        words.set(cue.source, (words.get(cue.source) ?? 0) + (cue.whole ? Infinity : 1));
    }
    return [...words].filter(([word, parts]) => parts >= Math.max(2, word.length - 3)).map(([word]) => word);
  }

  /** Ties go by name, so that every replica gives the same list. */
  private top(
    slots: readonly number[] | 'all',
    scores: Float32Array,
    count: number,
    fits: (slot: number) => boolean,
  ): number[] {
    const before = (a: number, b: number): boolean =>
      scores[a] === scores[b]
        ? (this.entries[a]?.name ?? '') < (this.entries[b]?.name ?? '')
        : (scores[a] ?? 0) > (scores[b] ?? 0);
    const kept: number[] = [];
    const candidates = count <= 0 ? 0 : slots === 'all' ? scores.length : slots.length;
    for (let index = 0, least = 0; index < candidates; index++) {
      const slot = slots === 'all' ? index : (slots[index] ?? 0);
      if ((scores[slot] ?? 0) < least) continue;
      const last = kept[count - 1];
      if ((last !== undefined && !before(slot, last)) || !fits(slot)) continue;
      const place = kept.findIndex((other) => before(slot, other));
      kept.splice(place < 0 ? kept.length : place, 0, slot);
      kept.length = Math.min(kept.length, count);
      least = scores[kept[count - 1] ?? -1] ?? 0;
    }
    return kept;
  }
}

function highest(scores: Float32Array, offered: (slot: number) => boolean): number {
  let top = 0;
  for (let slot = 0; slot < scores.length; slot++)
    if ((scores[slot] ?? 0) > top && offered(slot)) top = scores[slot] ?? 0;
  return top;
}

function keepHigher(best: Float32Array, scores: Float32Array, scale: number): void {
  for (let slot = 0; slot < scores.length; slot++) {
    const score = (scores[slot] ?? 0) * scale;
    if (score > (best[slot] ?? 0)) best[slot] = score;
  }
}
