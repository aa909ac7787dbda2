import { Ajv2020, type ErrorObject, type ValidateFunction } from 'ajv/dist/2020.js';
import { isObject, limits, type Json, type JsonObject } from '#kernel';
import { compilePattern } from '../pattern.js';
import { exactKeywords, forAjv } from './exact-keywords.js';
import { formats } from './formats.js';
import type { Lowered } from './lower-schema.js';

export type { ErrorObject };

class TooCostly extends Error {}

/** Ends a validation that runs long. */
class Meter {
  private steps = 0;
  private deadline = 0;

  start(): void {
    this.steps = 0;
    this.deadline = 0;
  }

  /** The clock starts only after real work, so a stalled machine never fails a small call. */
  spend(steps: number): true {
    this.steps += steps;
    if (this.steps < 50_000) return true;
    this.steps = 0;
    this.deadline ||= performance.now() + limits.validationMsMax;
    if (performance.now() > this.deadline) throw new TooCostly();
    return true;
  }
}

export class Validator {
  private readonly meter = new Meter();
  private first?: ValidateFunction;
  private all?: ValidateFunction;

  constructor(private readonly lowered: Lowered) {}

  /** Every way in which `value` breaks the schema. `partial`: time ran out, perhaps before any was found. */
  check(value: JsonObject): { errors: readonly ErrorObject[]; partial: boolean } {
    const data = forAjv(value);
    const first = this.run((this.first ??= this.compile(false)), data);
    const all = first?.length ? this.run((this.all ??= this.compile(true)), data) : first;
    return { errors: all ?? first ?? [], partial: all === undefined };
  }

  private run(validate: ValidateFunction, data: Json): ErrorObject[] | undefined {
    this.meter.start();
    try {
      const errors = validate(data) ? [] : (validate.errors ?? []);
      // Errors point into the arguments, which must not outlive the call.
      validate.errors = null;
      return errors;
    } catch (error) {
      if (error instanceof TooCostly) return undefined;
      throw error;
    }
  }

  private compile(allErrors: boolean): ValidateFunction {
    // An instance keeps all that it ever compiled, so each schema has its own.
    const ajv = new Ajv2020({
      allErrors,
      verbose: true,
      ownProperties: true,
      strict: false,
      meta: false,
      validateSchema: false,
      // Errors from behind a reference are copied at each one, so small targets are inlined.
      inlineRefs: 24,
      messages: false,
      logger: false,
      formats,
      code: {
        optimize: false,
        regExp: Object.assign((source: string) => this.pattern(source), { code: 're2' }),
      },
    });
    for (const definition of exactKeywords)
      ajv.removeKeyword(String(definition.keyword)).addKeyword(definition);
    ajv.addKeyword({
      keyword: 'metered',
      before: '$ref',
      errors: false,
      validate: () => this.meter.spend(50),
    });

    const { root, defs } = this.lowered;
    return ajv.compile(isObject(root) ? { ...root, $defs: Object.fromEntries(defs.entries()) } : root);
  }

  private pattern(source: string): { test: (text: string) => boolean; toString: () => string } {
    const pattern = compilePattern(source);
    if (!pattern.ok) throw new Error(`A stored pattern ${pattern.error}`);
    const test = (text: string): boolean => {
      this.meter.spend(pattern.value.cost(text));
      const found = pattern.value.test(text);
      if (found === undefined) throw new TooCostly();
      return found;
    };
    // Ajv tells patterns apart by their text.
    return { test, toString: () => source };
  }
}
