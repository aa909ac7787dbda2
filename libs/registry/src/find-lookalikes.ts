import { foldCase, limits, paced } from '#kernel';

export interface Described {
  readonly name: string;
  readonly summary: string;
}

/** The share of their words that two descriptions have in common when they read nearly alike. */
const alikeShare = 0.75;

function wordsOf(text: string): Set<string> {
  const words = foldCase(text.normalize('NFKC')).match(/\p{sc=Han}|[^\P{L}\p{sc=Han}]+|\p{N}+/gu) ?? [];
  // One Chinese character says little, so each is paired with what follows it.
  return new Set(
    words.map((word, index) => (/\p{sc=Han}/u.test(word) ? word + (words[index + 1] ?? '') : word)),
  );
}

/** For each tool, one earlier tool in the list whose description reads nearly alike, if any. */
export async function findLookalikes(tools: readonly Described[]): Promise<Map<string, string>> {
  const frequency = new Map<string, number>();
  const entries: { name: string; words: Set<string> }[] = [];
  for await (const { name, summary } of paced(tools)) {
    const words = wordsOf(summary);
    for (const word of words) frequency.set(word, (frequency.get(word) ?? 0) + 1);
    entries.push({ name, words });
  }

  const byRareWord = new Map<string, typeof entries>();
  const lookalikes = new Map<string, string>();
  for await (const entry of paced(entries)) {
    // Two sets that overlap this much must share one of their rarest words, so only those are indexed.
    const rarestFirst = [...entry.words].sort(
      (a, b) => (frequency.get(a) ?? 0) - (frequency.get(b) ?? 0) || (a < b ? -1 : 1),
    );
    const rare = rarestFirst.slice(0, entry.words.size - Math.ceil(alikeShare * entry.words.size) + 1);
    const candidates = rare.flatMap(
      (word) => byRareWord.get(word)?.slice(-limits.lookalikeComparisonsMax) ?? [],
    );
    const twin = [...new Set(candidates)].slice(0, limits.lookalikeComparisonsMax).find(({ words }) => {
      const shared = rarestFirst.filter((word) => words.has(word)).length;
      return shared >= alikeShare * (words.size + entry.words.size - shared);
    });
    if (twin) lookalikes.set(entry.name, twin.name);
    for (const word of rare) (byRareWord.get(word) ?? byRareWord.set(word, []).get(word))?.push(entry);
  }
  return lookalikes;
}
