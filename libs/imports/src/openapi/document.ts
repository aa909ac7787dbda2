import { fail, isObject, objectIn, ok, shorten, type Json, type JsonObject, type Result } from '#kernel';
import { Unimportable } from '../offer.js';
import { say } from '../sentences.js';
import { recognizeData } from './other-formats.js';
import { atPointer } from './references.js';

/** An OpenAPI document. Only references inside it are ever followed. */
export class OpenApiDocument {
  private constructor(
    readonly root: JsonObject,
    readonly version: '2.0' | '3.0' | '3.1',
    /** Where it was found, which its relative server URLs start from. */
    readonly url?: string,
  ) {}

  static from(root: Json, url?: string): Result<OpenApiDocument> {
    const { swagger, openapi, paths = {} } = objectIn(root);
    const written = openapi ?? swagger;
    if (!isObject(root) || (typeof written !== 'string' && typeof written !== 'number'))
      return fail('invalid_request', recognizeData(root) ?? say('openapi_not_a_document'));
    const [, major, minor = '0'] = /^(\d+)(?:\.(\d+))?/.exec(String(written)) ?? [];
    if (major !== '2' && major !== '3')
      return fail('invalid_request', say('openapi_other_version', { version: shorten(String(written), 20) }));
    if (Object.keys(objectIn(paths)).length === 0) return fail('invalid_request', say('openapi_no_paths'));
    return ok(new OpenApiDocument(root, major === '2' ? '2.0' : minor === '0' ? '3.0' : '3.1', url));
  }

  /** Undefined where it points to nothing. */
  target(reference: string): Json | undefined {
    if (!reference.startsWith('#'))
      throw new Unimportable(say('skipped_outside_reference', { reference: shorten(reference, 100) }));
    // A split document often has `schemas: { $ref: schemas.yaml }`.
    return atPointer(this.root, reference, ($ref) =>
      $ref.startsWith('#') ? atPointer(this.root, $ref) : undefined,
    );
  }

  /** For a path, a parameter or a body, which cannot do without what it refers to. */
  resolve(written: Json | undefined): JsonObject {
    let node = objectIn(written);
    for (let hops = 0; typeof node.$ref === 'string'; hops++) {
      const { $ref, ...beside } = node;
      const target = this.target($ref);
      if (!isObject(target) || hops > 20)
        throw new Unimportable(say('skipped_dead_reference', { reference: shorten($ref, 100) }));
      node = { ...target, ...beside };
    }
    return node;
  }

  /** For what an import can do without. One that cannot be resolved is left as it is written. */
  resolveIfPossible(written: Json | undefined): JsonObject {
    try {
      return this.resolve(written);
    } catch (error) {
      if (!(error instanceof Unimportable)) throw error;
      return objectIn(written);
    }
  }

  /** A schema with the ones that its $ref and allOf add to it. */
  partsOf(schema: Json | undefined, { insideOnly = false } = {}): JsonObject[] {
    const parts = new Set(isObject(schema) ? [schema] : []);
    for (const { $ref, allOf } of parts) {
      const more = [
        typeof $ref === 'string' && (!insideOnly || $ref.startsWith('#')) ? this.target($ref) : undefined,
        ...(Array.isArray(allOf) ? allOf : []),
      ];
      for (const part of more) if (isObject(part) && parts.size < 100) parts.add(part);
    }
    return [...parts];
  }

  /** Every schema that may describe the same value: its parts, and those of its alternatives at any depth. */
  familyOf(schema: JsonObject): JsonObject[] {
    const family = new Set(this.partsOf(schema));
    for (const part of family) for (const branch of this.branchesOf(part)) family.add(branch);
    return [...family];
  }

  /** The parts of each of its alternatives. */
  branchesOf({ oneOf = [], anyOf = [] }: JsonObject): JsonObject[] {
    return [oneOf, anyOf].flat().flatMap((branch) => this.partsOf(branch));
  }
}
