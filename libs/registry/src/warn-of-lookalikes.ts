import { foldCase, limits, paced, type Findings } from '#kernel';
import { exportedOf, namedIn, type Catalogue, type NamedVersions } from './catalogue.js';
import type { DefinedTool } from './define-tool.js';
import { say } from './sentences.js';

/** The share of their words that two descriptions have in common when they read nearly alike. */
const alikeShare = 0.75;

function wordsOf(text: string): Set<string> {
  const words = foldCase(text.normalize('NFKC')).match(/\p{sc=Han}|[^\P{L}\p{sc=Han}]+|\p{N}+/gu) ?? [];
  // One Chinese character says little, so each is paired with what follows it.
  return new Set(
    words.map((word, index) => (/\p{sc=Han}/u.test(word) ? word + (words[index + 1] ?? '') : word)),
  );
}

/** Warns of each of `tools` whose description reads nearly like that of another tool. */
export async function warnOfLookalikes(
  catalogue: Catalogue,
  tools: readonly DefinedTool[],
  named: NamedVersions,
  findings: Findings,
): Promise<void> {
  if (tools.length === 0) return;
  const paths = new Map(tools.map(({ name, at }) => [name, at]));
  // A tool is compared with those before it, so the manifest's come last.
  const names = [...[...catalogue.keys()].filter((name) => !paths.has(name)), ...paths.keys()];
  const frequency = new Map<string, number>();
  const entries: { name: string; words: Set<string> }[] = [];
  for await (const name of paced(names)) {
    const tool = catalogue.get(name);
    const words = wordsOf((tool && (namedIn(tool, named) ?? exportedOf(tool))?.summary) ?? '');
    for (const word of words) frequency.set(word, (frequency.get(word) ?? 0) + 1);
    entries.push({ name, words });
  }

  const byRareWord = new Map<string, typeof entries>();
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
    const at = paths.get(entry.name);
    if (twin && at)
      findings.warn([...at, 'description'], say('reads_alike', { name: entry.name, other: twin.name }));
    for (const word of rare) (byRareWord.get(word) ?? byRareWord.set(word, []).get(word))?.push(entry);
  }
}
