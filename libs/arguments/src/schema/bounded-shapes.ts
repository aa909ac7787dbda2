import { limits, type Json, type JsonObject } from '#kernel';
import type { Patterns } from '../pattern.js';
import { TooCostly } from './evaluation.js';
import { mapAt } from './keywords.js';
import type { Lowered } from './lower-schema.js';
import { Shapes } from './shapes.js';

/** A caller chooses its names, and finding the shape of each can mean trying every subschema and pattern of its object. */
export class BoundedShapes extends Shapes {
  private room = Infinity;

  constructor(
    lowered: Lowered,
    private readonly compiled: Patterns,
  ) {
    super(lowered);
  }

  /** Runs `work`. Undefined where it looked up more names than one call may. */
  bounded<T>(work: () => T): T | undefined {
    this.room = 2 * limits.patternStepsMax;
    try {
      return work();
    } catch (error) {
      if (error instanceof TooCostly) return undefined;
      throw error;
    } finally {
      this.room = Infinity;
    }
  }

  override byPattern(node: JsonObject, name: string): Json[] {
    this.room -= 4;
    for (const source of Object.keys(mapAt(node, 'patternProperties'))) {
      const pattern = this.compiled.compile(source);
      if (pattern.ok) this.room -= 50 + pattern.value.cost(name);
    }
    if (this.room < 0) throw new TooCostly();
    return super.byPattern(node, name);
  }
}
