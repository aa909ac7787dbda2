import { isObject, type Json, type JsonObject } from '#kernel';
import { mapAt, subschemasOf } from './keywords.js';
import { lowerSchema, type Lowered } from './lower-schema.js';
import type { Shape } from './shape.js';
import { Shapes } from './shapes.js';
import { simplifySchema } from './simplify-schema.js';
import { Validator } from './validator.js';

/** A tidied schema, ready for calls. Its validator is compiled on first use. */
export class Parameters {
  readonly shape: Shape;
  readonly validator: Validator;
  private readonly lowered: Lowered;
  private readonly shapes: Shapes;
  private simple?: JsonObject;
  private secrets?: readonly string[];

  constructor(schema: JsonObject) {
    this.lowered = lowerSchema(schema);
    this.shapes = new Shapes(this.lowered);
    this.shape = this.shapes.root;
    this.validator = new Validator(this.lowered);
  }

  /** The schema in a form that every model server accepts. */
  get simplified(): JsonObject {
    return (this.simple ??= simplifySchema(this.shape));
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
