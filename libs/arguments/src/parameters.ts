import { isObject, type Json, type JsonObject } from '#kernel';
import { Patterns } from './pattern.js';
import { listSchema } from './shown/list-schema.js';
import { simplifySchema } from './shown/simplify-schema.js';
import { Aliases } from './schema/aliases.js';
import { BoundedShapes } from './schema/bounded-shapes.js';
import { findRunaway } from './schema/find-runaway.js';
import { mapAt, subschemasOf } from './schema/keywords.js';
import { lowerSchema, type Lowered } from './schema/lower-schema.js';
import type { Shape } from './schema/shape.js';
import { Validator } from './schema/validator.js';

/** A tidied schema, ready for calls. Its validator is compiled on first use. */
export class Parameters {
  readonly shape: Shape;
  readonly validator: Validator;
  /** Why no call can be checked, for a stored schema that an apply would now refuse. */
  readonly fault?: string;
  private readonly lowered: Lowered;
  private readonly shapes: BoundedShapes;
  private simple?: JsonObject;
  private portable?: JsonObject;
  private renamed?: Aliases;
  private secrets?: readonly string[];

  constructor(schema: JsonObject) {
    const lowered = lowerSchema(schema);
    this.fault = lowered.dynamic && findRunaway(lowered)?.message;
    // It must still be listed, compared and masked, which a loop would not let end.
    this.lowered = this.fault ? lowerSchema(schema, { followDynamic: false }) : lowered;
    // A stored version is served whatever its patterns come to.
    const patterns = new Patterns(Infinity);
    this.shapes = new BoundedShapes(this.lowered, patterns);
    this.shape = this.shapes.root;
    this.validator = new Validator(this.fault ? { ...lowered, root: false } : lowered, patterns);
  }

  /** Runs `work`, which walks a call's arguments through `shape`. Undefined where that would take too long. */
  bounded<T>(work: () => T): T | undefined {
    return this.shapes.bounded(work);
  }

  /** The schema in a form that every model server accepts. */
  get simplified(): JsonObject {
    return (this.simple ??= simplifySchema(this.shape, this.aliases));
  }

  /** The schema in a form that every MCP client accepts. */
  get listed(): JsonObject {
    return (this.portable ??= listSchema(this.lowered, this.shape, this.aliases));
  }

  get aliases(): Aliases {
    return (this.renamed ??= Aliases.of(this.lowered));
  }

  /** The names of the `writeOnly` properties, at any depth. */
  get secretNames(): readonly string[] {
    return (this.secrets ??= [this.lowered.root, ...this.lowered.defs].flatMap((node) =>
      this.secretsIn(node),
    ));
  }

  private secretsIn(node: Json): string[] {
    if (!isObject(node)) return [];
    const own = Object.entries(mapAt(node, 'properties')).filter(([, schema]) => {
      const shape = this.shapes.of([schema]);
      return shape.secret || shape.child(0).secret;
    });
    return [
      ...own.map(([name]) => name),
      ...subschemasOf(node).flatMap(([, child]) => this.secretsIn(child)),
    ];
  }
}
