import { limits, type Sentence, type SentenceValue } from '#kernel';
import type { Dependent } from './sections/section.js';
import { say } from './sentences.js';

function firstFew(items: readonly SentenceValue[]): SentenceValue[] {
  const shown = items.slice(0, limits.problemsShownMax);
  return items.length > shown.length
    ? [...shown, say('more_entries', { count: items.length - shown.length })]
    : shown;
}

export const labelOf = ({ noun, name }: Dependent): Sentence => say('entry_named', { noun, name });

/** Names each entry once, however many of its versions there are. */
export const listDependents = (
  users: readonly Dependent[],
  label: (user: Dependent) => SentenceValue = labelOf,
): SentenceValue[] =>
  firstFew([...new Map(users.map((user) => [`${user.section} ${user.name}`, user])).values()].map(label));

export function leftWithoutIt(users: readonly Dependent[]): Sentence {
  const versions = users.flatMap(({ name, version }) => (version ? `${name} v${version}` : []));
  return versions.length > 0
    ? say('versions_left_without_it', { users: listDependents(users), versions: firstFew(versions) })
    : say('left_without_it', { users: listDependents(users) });
}

export const usedAsStep = (users: readonly Dependent[]): Sentence =>
  say('used_as_step', {
    workflows: listDependents(users, ({ name }) => say('workflow_named', { name })),
    commands: firstFew(users.map(({ name, version }) => `toolgate tools retire ${name} ${version}`)),
  });
