import {
  changeItems,
  changeMembers,
  isObject,
  limits,
  problemAt,
  type Json,
  type JsonObject,
  type Path,
  type Problem,
  type Sentence,
} from '#kernel';
import type { Aliases } from '../schema/aliases.js';
import { say } from '../sentences.js';

/** Puts the real names back into one call's arguments, wherever an alias stands. */
export class NameRestorer {
  /** Of aliases that had to stay. */
  readonly problems: Problem[] = [];
  metAlias = false;

  constructor(private readonly aliases: Aliases) {}

  restore<T extends Json>(value: T, at: Path = []): T {
    return this.aliases.isEmpty ? value : (this.visit(value, [...at]) as T);
  }

  private visit(value: Json, path: (string | number)[]): Json {
    const below = (item: Json, step: string | number): Json => {
      if (typeof item !== 'object') return item;
      path.push(typeof step === 'string' ? (this.aliases.find(step)?.name ?? step) : step);
      const restored = this.visit(item, path);
      path.pop();
      return restored;
    };
    if (Array.isArray(value)) return changeItems(value, below);
    if (!isObject(value)) return value;
    const given = new Set<string>();
    return changeMembers(value, below, (key) => this.nameOf(key, value, given, path));
  }

  /** `given` has the names that earlier aliases in `object` stood for. Two versions can differ in a name's alias. */
  private nameOf(key: string, object: JsonObject, given: Set<string>, path: Path): string {
    const found = this.aliases.find(key);
    if (!found) return key;
    this.metAlias = true;
    const { alias, name } = found;
    const keep = (problem: Sentence): string => {
      if (this.problems.length < limits.problemsShownMax)
        this.problems.push(problemAt([...path, name], problem));
      return key;
    };
    if (Object.hasOwn(object, name) || given.has(name)) return keep(say('argument_given_twice'));
    if (key !== alias) return keep(say('alias_miscased'));
    given.add(name);
    return name;
  }
}
