import { compileConditions, fillTemplate, outputOf, referencesIn, valueAt, type Caller } from '#arguments';
import type { Effect, Outcome, Workflow, WorkflowStep } from '#contracts';
import { fail, isObject, ok, setMember, type Json, type JsonObject, type Result } from '#kernel';
import { cutMark } from '../execution/cut-to-fit.js';

const pathsIn = ({ arguments: args, when = {} }: WorkflowStep): (readonly string[])[] => [
  ...referencesIn(args).map(({ from }) => from),
  ...Object.keys(when).map((key) => key.split('.')),
];

/** For each step, the ids of those that must end before it. Whatever is no read runs alone, in its place. */
export function prerequisitesOf(steps: readonly WorkflowStep[], effects: readonly Effect[]): string[][] {
  return steps.map((step, index) => {
    const used = new Set(pathsIn(step).flatMap(([root, id]) => (root === 'steps' ? [id] : [])));
    return steps
      .slice(0, index)
      .filter(({ id }, earlier) => used.has(id) || effects[index] !== 'read' || effects[earlier] !== 'read')
      .map(({ id }) => id);
  });
}

/** The values that a workflow's references can name: its input, and the results of the steps that succeeded. */
export class StepValues {
  private readonly results: JsonObject = {};
  private readonly cut = new Set<string | undefined>();
  private readonly root: JsonObject;

  constructor(input: JsonObject) {
    this.root = { input, steps: this.results };
  }

  add(id: string, { result = null, truncated }: Outcome): void {
    setMember(this.results, id, result);
    if (truncated) this.cut.add(id);
  }

  /** Undefined where the step is to be skipped. A condition that cannot be told does not hold. */
  argumentsOf(step: WorkflowStep, caller: Caller): Result<Json> | undefined {
    const doubtful = (paths: (readonly string[])[]): Result<never> | undefined => {
      const path = paths.find((from) => this.mayBeCut(from));
      return (
        path &&
        fail(
          'too_large',
          `${path.join('.')} is from a result that was cut. An admin can raise that tool's result.maxBytes.`,
        )
      );
    };
    const unsure = doubtful(pathsIn({ ...step, arguments: {} }));
    if (unsure) return unsure;
    if (step.when && compileConditions(step.when)(this.root, caller) !== true) return undefined;
    const missing = referencesIn(step.arguments).find(
      ({ from, optional }) => !optional && valueAt(this.root, from) === undefined,
    );
    return (
      doubtful(pathsIn(step)) ??
      (missing
        ? fail('invalid_arguments', `It needs ${missing.from.join('.')}, which has no value.`)
        : ok(fillTemplate(step.arguments, ({ from }) => valueAt(this.root, from)) ?? {}))
    );
  }

  /** A missing value is null here: writes may have happened, so it is too late to fail. */
  output(workflow: Workflow): { value: Json; cut: boolean } {
    const template = outputOf(workflow);
    const value = fillTemplate(
      template,
      ({ from, optional }) => valueAt(this.root, from) ?? (optional ? undefined : null),
    );
    return { value: value ?? null, cut: referencesIn(template).some(({ from }) => this.mayBeCut(from)) };
  }

  /** Of a result that was cut, only a plain value that is still there is surely whole. */
  private mayBeCut(from: readonly string[]): boolean {
    if (from[0] !== 'steps' || !this.cut.has(from[1])) return false;
    const value = valueAt(this.root, from);
    if (typeof value === 'string') return from.length === 2 || value.endsWith(cutMark);
    return value === undefined || Array.isArray(value) || isObject(value);
  }
}
