import { limits } from '#kernel';
import { unitsOf } from './text/tokenize.js';

/** Finds the keywords that stand in a request: as whole words, or anywhere in a script without spaces. */
export class Keywords {
  private readonly owners = new Map<string, Map<number, string>>();
  /** How many keywords there are of each length, in units. */
  private readonly lengths = new Map<number, number>();

  add(slot: number, keywords: readonly string[]): void {
    for (const [key, length, keyword] of this.keysOf(keywords)) {
      this.owners.set(key, (this.owners.get(key) ?? new Map<number, string>()).set(slot, keyword));
      this.lengths.set(length, (this.lengths.get(length) ?? 0) + 1);
    }
  }

  remove(slot: number, keywords: readonly string[]): void {
    for (const [key, length] of this.keysOf(keywords)) {
      const owners = this.owners.get(key);
      if (owners?.delete(slot) && owners.size === 0) this.owners.delete(key);
      const left = (this.lengths.get(length) ?? 0) - 1;
      if (left > 0) this.lengths.set(length, left);
      else this.lengths.delete(length);
    }
  }

  /** The keywords found, by slot. */
  find(text: string): Map<number, string[]> {
    const units = this.owners.size > 0 ? unitsOf(text) : [];
    const keys = new Set<string>();
    for (const length of this.lengths.keys()) {
      for (let start = 0; start + length <= units.length; start++) {
        const key = units.slice(start, start + length).join(' ');
        if (this.owners.has(key)) keys.add(key);
      }
    }
    const found = new Map<number, string[]>();
    for (const key of keys)
      for (const [slot, keyword] of this.owners.get(key) ?? [])
        found.set(slot, [...(found.get(slot) ?? []), keyword]);
    return found;
  }

  private keysOf(keywords: readonly string[]): [key: string, length: number, keyword: string][] {
    return keywords.flatMap((keyword) => {
      const units = unitsOf(keyword);
      return units.length > 0 && units.length <= limits.keywordUnitsMax
        ? [[units.join(' '), units.length, keyword]]
        : [];
    });
  }
}
