import { limits, type Json } from '#kernel';

export interface ErrorObject {
  readonly keyword: string;
  /** A JSON Pointer to the value. */
  readonly instancePath: string;
  /** What the keyword asks for. */
  readonly schema: unknown;
  readonly params: Readonly<Record<string, string | number | undefined>>;
  readonly propertyName?: string;
}

/** The names or indexes of a value that some keyword has evaluated. Kept only under an `unevaluated` keyword. */
export type Evaluated = Set<string | number>;

export type Check = (value: Json, evaluation: Evaluation, evaluated?: Evaluated) => boolean;

/** A schema as checks, one for each keyword. They are made on first use. */
export interface Compiled {
  checks?: readonly Check[];
  readonly compile: () => readonly Check[];
  /** It has an `unevaluated` keyword, which must not see what its neighbours evaluated. */
  readonly tracks: boolean;
}

export class TooCostly extends Error {}

/** Ends a validation that runs long or deep. */
class Meter {
  depth = 0;
  private steps = 0;
  private deadline = 0;

  /** The clock starts only after real work, so a stalled machine never fails a small call. */
  spend(steps: number): void {
    this.steps += steps;
    if (this.steps < 50_000) return;
    this.steps = 0;
    this.deadline ||= performance.now() + limits.validationMsMax;
    if (performance.now() > this.deadline) throw new TooCostly();
  }

  /** For work that only a tool's first calls do, so that they get the same answer as later ones. */
  untimed<T>(work: () => T): T {
    const start = performance.now();
    const result = work();
    if (this.deadline) this.deadline += performance.now() - start;
    return result;
  }
}

/** One pass over a call's arguments. With `errors` it lists every fault, and without it stops at the first. */
export class Evaluation {
  /** For asking whether a value fits, where a no is not yet an error. */
  readonly quiet: Evaluation;
  private pointer = '';
  private answers?: Map<Compiled, Map<Json, boolean>>;

  constructor(
    readonly errors?: ErrorObject[],
    readonly meter = new Meter(),
  ) {
    this.quiet = errors ? new Evaluation(undefined, meter) : this;
  }

  apply(schema: Compiled, value: Json, evaluated?: Evaluated): boolean {
    const checks = (schema.checks ??= this.meter.untimed(schema.compile));
    this.meter.spend(5 + checks.length);
    if (++this.meter.depth > limits.evaluationDepthMax) throw new TooCostly();
    const own = schema.tracks ? new Set<string | number>() : evaluated;
    let fits = true;
    for (const check of checks) {
      if (check(value, this, own)) continue;
      fits = false;
      if (!this.errors) break;
    }
    if (own !== evaluated) this.merge(own, evaluated);
    this.meter.depth--;
    return fits;
  }

  /** Remembers its answer for an object or a list, without which a recursive union takes exponential time. */
  applyOnce(schema: Compiled, value: Json): boolean {
    if (typeof value !== 'object' || value === null) return this.apply(schema, value);
    this.answers ??= new Map();
    const answers = this.answers.get(schema) ?? new Map<Json, boolean>();
    this.answers.set(schema, answers);
    const fits = answers.get(value) ?? this.apply(schema, value);
    answers.set(value, fits);
    return fits;
  }

  /** Applies `schema` to a member or an item. */
  descend(schema: Compiled, value: Json, step: string | number, evaluated?: Evaluated): boolean {
    evaluated?.add(step);
    if (!this.errors) return this.apply(schema, value);
    const outer = this.pointer;
    const token = String(step);
    this.meter.spend(token.length);
    this.pointer = `${outer}/${token.replaceAll('~', '~0').replaceAll('/', '~1')}`;
    const fits = this.apply(schema, value);
    this.pointer = outer;
    return fits;
  }

  /** Whether `value` fits. What a branch evaluated counts only if it does. */
  attempt(schema: Compiled, value: Json, evaluated?: Evaluated): boolean {
    const own = evaluated && new Set<string | number>();
    const fits = this.quiet.apply(schema, value, own);
    if (fits) this.merge(own, evaluated);
    return fits;
  }

  /** As `Array.every`, but it goes on after a failure where errors are listed. */
  every<T>(items: readonly T[], fits: (item: T, index: number) => boolean): boolean {
    this.meter.spend(items.length);
    return this.errors ? !items.map(fits).includes(false) : items.every(fits);
  }

  fail(keyword: string, schema: Json, params: ErrorObject['params'] = {}, propertyName?: string): false {
    if (!this.errors) return false;
    this.meter.spend(this.pointer.length);
    if (
      this.errors.push({ keyword, instancePath: this.pointer, schema, params, propertyName }) >
      limits.validationErrorsMax
    )
      throw new TooCostly();
    return false;
  }

  private merge(from: Evaluated | undefined, into: Evaluated | undefined): void {
    if (!from || !into) return;
    this.meter.spend(from.size);
    for (const step of from) into.add(step);
  }
}
