import { isObject, type Json, type JsonObject } from '#kernel';
import type { Pattern, Patterns } from '../pattern.js';
import { Evaluation, TooCostly, type Check, type Compiled, type ErrorObject } from './evaluation.js';
import { listAt } from './keywords.js';
import { targetOf, type Lowered } from './lower-schema.js';
import { subschemaKeywords } from './subschema-checks.js';
import { valueKeywords, type Compiler } from './value-checks.js';

export type { ErrorObject };

const keywords = Object.entries({ ...valueKeywords, ...subschemaKeywords });
const refuseAll: Check = (_, evaluation) => evaluation.fail('false', false);

/**
 * Checks values by walking the schema. A validator that generates code cannot keep numbers exact or be stopped midway,
 * and overflows the stack on a wide schema.
 */
export class Validator implements Compiler {
  private readonly compiled = new Map<Json, Compiled>();

  constructor(
    private readonly lowered: Lowered,
    private readonly patterns: Patterns,
  ) {}

  /** Every way in which `value` breaks the schema. `partial`: time ran out, perhaps before any was found. */
  check(value: JsonObject): { errors: readonly ErrorObject[]; partial: boolean } {
    const root = this.schema(this.lowered.root);
    const errors: ErrorObject[] = [];
    try {
      if (!new Evaluation().apply(root, value)) new Evaluation(errors).apply(root, value);
      return { errors, partial: false };
    } catch (error) {
      if (error instanceof TooCostly) return { errors, partial: true };
      throw error;
    }
  }

  readonly schema = (node: Json = true): Compiled => {
    const compiled = this.compiled.get(node) ?? {
      compile: () => this.checksOf(node),
      tracks: isObject(node) && (node.unevaluatedProperties ?? node.unevaluatedItems) !== undefined,
    };
    this.compiled.set(node, compiled);
    return compiled;
  };

  readonly target = (node: JsonObject): Compiled => this.schema(targetOf(node, this.lowered) ?? false);

  readonly pattern = (source: string): Pattern => {
    const pattern = this.patterns.compile(source);
    if (!pattern.ok) throw new Error(`A stored pattern ${pattern.error.message}`);
    return pattern.value;
  };

  readonly partsOf = (schema: Json): JsonObject[] => {
    const parts = new Set([schema].filter(isObject));
    for (const node of parts)
      for (const part of [targetOf(node, this.lowered), ...listAt(node, 'allOf')])
        if (isObject(part)) parts.add(part);
    return [...parts];
  };

  private checksOf(node: Json): Check[] {
    if (!isObject(node)) return node === false ? [refuseAll] : [];
    return keywords.flatMap(([keyword, compile]) =>
      node[keyword] === undefined ? [] : [compile(node[keyword], node, this)],
    );
  }
}
