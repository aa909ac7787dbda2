import { hash } from 'node:crypto';
import anyAscii from 'any-ascii';
import { foldCase, isObject, limits, shorten } from '#kernel';
import { aliasEnd, isSecretName } from '../secrets/names.js';
import { listAt, mapAt } from './keywords.js';
import type { Lowered } from './lower-schema.js';
import { nodesOf } from './nodes-of.js';

/** Anthropic refuses a whole request over one property with another name. */
const safeName = /^[\w.-]{1,64}$/;

/**
 * As `filter_dock__6d6a02` for `filter[dock]`. It depends on the name alone, so it means the same in every version of
 * a tool, and its digest keeps it apart from the keys of a caller's own data.
 */
function aliasOf(name: string, attempt: number): string {
  const words = (anyAscii(name).match(/[a-z\d]+/gi) ?? []).join('_');
  const start = (/^[a-z]/i.test(words) ? words : `arg${words}`).slice(0, 48);
  // So that it is masked even where nothing can map it back.
  const mark = isSecretName(name) && !isSecretName(start) ? '_secret' : '';
  return `${start}${mark}__${hash('sha256', `${attempt} ${name}`).slice(0, 6)}`;
}

interface Alias {
  readonly alias: string;
  readonly name: string;
}

/** The names that models are shown in place of those that providers refuse. */
export class Aliases {
  static readonly none = new Aliases(new Map(), new Map(), new Set());

  private constructor(
    private readonly byName: ReadonlyMap<string, string>,
    private readonly byFoldedAlias: ReadonlyMap<string, Alias>,
    /** Real names that have the form of an alias, folded. */
    private readonly lookalikes: ReadonlySet<string>,
  ) {}

  static of({ root, defs }: Lowered): Aliases {
    const names = [root, ...defs]
      .filter(isObject)
      .flatMap(nodesOf)
      .flatMap((node) => [
        ...Object.keys(mapAt(node, 'properties')),
        ...listAt(node, 'required').map(String),
      ]);
    const unsafe = new Set(names.filter((name) => !safeName.test(name)).sort());
    const lookalikes = new Set(names.filter((name) => aliasEnd.test(name)).map(foldCase));
    if (unsafe.size + lookalikes.size === 0) return Aliases.none;

    const [byName, byFoldedAlias] = [new Map<string, string>(), new Map<string, Alias>()];
    for (const name of unsafe) {
      for (let attempt = 0; !byName.has(name); attempt++) {
        const alias = aliasOf(name, attempt);
        if (lookalikes.has(foldCase(alias)) || byFoldedAlias.has(foldCase(alias))) continue;
        byName.set(name, alias);
        byFoldedAlias.set(foldCase(alias), { alias, name });
      }
    }
    return new Aliases(byName, byFoldedAlias, lookalikes);
  }

  get isEmpty(): boolean {
    return this.byFoldedAlias.size === 0;
  }

  /** Also understands the aliases of `others`. Its own names and aliases win. */
  including(others: readonly Aliases[]): Aliases {
    const known = [...others, this].flatMap(({ byFoldedAlias }) => [...byFoldedAlias]);
    const usable = new Map(known.filter(([folded]) => !this.lookalikes.has(folded)));
    const byName = new Map([...usable.values()].map(({ name, alias }) => [name, alias]));
    return new Aliases(new Map([...byName, ...this.byName]), usable, this.lookalikes);
  }

  shownAs(name: string): string {
    return this.byName.get(name) ?? name;
  }

  /** The alias that `key` spells, in any letter case. */
  find(key: string): Alias | undefined {
    return key.includes('__') ? this.byFoldedAlias.get(foldCase(key)) : undefined;
  }

  /** Tells a model under which aliases it knows the real names in `message`. */
  explain(message: string): string | undefined {
    const pairs = [...this.byName].flatMap(([name, alias]) => {
      // As a problem's path quotes it.
      const quoted = JSON.stringify(shorten(name, 100));
      return message.includes(quoted) || (name.trim() && message.includes(name))
        ? `${quoted} is named ${alias}`
        : [];
    });
    return pairs.length > 0
      ? `In your schema, ${pairs.slice(0, limits.aliasesExplainedMax).join(', ')}.`
      : undefined;
  }
}
