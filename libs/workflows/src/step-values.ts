import {
  compileConditions,
  fewPaths,
  fillTemplate,
  maskedPlaces,
  outputOf,
  referencesIn,
  valueAt,
  type Caller,
  type SecretPath,
} from '#arguments';
import { cutMark } from '#calls';
import type { Effect, Outcome, Workflow, WorkflowStep } from '#contracts';
import {
  fail,
  formatBytes,
  isObject,
  jsonBytes,
  limits,
  ok,
  setMember,
  type Json,
  type JsonObject,
  type Result,
} from '#kernel';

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

/** A value made from a template, with where it holds secrets. */
export interface Filled {
  readonly value: Json;
  readonly secrets: SecretPath[];
}

/** The values that a workflow's references can name: its input, and the results of the steps that succeeded. */
export class StepValues {
  private readonly exact: { input: Json; steps: JsonObject };
  /** The same, as records show them. Where the two differ is a secret, under whatever name a reference gives it. */
  private readonly shown: { input: Json; steps: JsonObject };
  private readonly cut = new Set<string | undefined>();
  private readonly headers = new Map<string | undefined, Outcome['headers']>();

  constructor(input: JsonObject, maskedInput: Json) {
    this.exact = { input, steps: {} };
    this.shown = { input: maskedInput, steps: {} };
  }

  add(id: string, { result = null, truncated, headers }: Outcome, maskedResult: Json): void {
    setMember(this.exact.steps, id, result);
    setMember(this.shown.steps, id, maskedResult);
    if (truncated) this.cut.add(id);
    if (headers) this.headers.set(id, headers);
  }

  /** Undefined where the step is to be skipped. A condition that cannot be told does not hold. */
  argumentsOf(step: WorkflowStep, caller: Caller): Result<Filled> | undefined {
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
    if (step.when && compileConditions(step.when, 'written')(this.exact, caller) !== true) return undefined;
    const missing = referencesIn(step.arguments).find(
      ({ from, optional }) => !optional && valueAt(this.exact, from) === undefined,
    );
    const refusal =
      doubtful(pathsIn(step)) ??
      (missing && fail('invalid_arguments', `It needs ${missing.from.join('.')}, which has no value.`));
    if (refusal) return refusal;
    const filled = this.fill(step.arguments, limits.argumentsBytesMax);
    return filled
      ? ok({ ...filled, value: filled.value ?? {} })
      : fail('too_large', `Its arguments come to more than ${formatBytes(limits.argumentsBytesMax)}.`);
  }

  /** A missing value is null here: writes may have happened, so it is too late to fail. */
  output(workflow: Workflow): Filled & { cut: boolean } {
    const template = outputOf(workflow);
    const filled = this.fill(template, limits.replyBytesMax);
    if (!filled)
      return {
        value: `[cut: the output is larger than ${formatBytes(limits.replyBytesMax)}]`,
        secrets: [],
        cut: true,
      };
    return { ...filled, cut: referencesIn(template).some(({ from }) => this.mayBeCut(from)) };
  }

  /** Of each step whose whole result, or a list in it, is in the output: that may be one page of many. */
  headersOf(workflow: Workflow): Outcome['headers'] {
    if (this.headers.size === 0) return undefined;
    const named = referencesIn(outputOf(workflow))
      .filter(
        ({ from }) => from[0] === 'steps' && (from.length === 2 || Array.isArray(valueAt(this.exact, from))),
      )
      .flatMap(({ from: [, id] }) =>
        Object.entries(this.headers.get(id) ?? {}).map(([name, value]) => [`${id}.${name}`, value] as const),
      );
    return named.length > 0 ? Object.fromEntries(named.slice(0, limits.replyHeadersMax)) : undefined;
  }

  /** Undefined past `bytesMax`: a small template can name a large value many times. */
  private fill(template: Json, bytesMax: number): Filled | undefined {
    const secrets: SecretPath[] = [];
    let bytes = 0;
    for (const { at, from } of referencesIn(template)) {
      const exact = valueAt(this.exact, from);
      if ((bytes += jsonBytes(exact ?? null)) > bytesMax) return undefined;
      const names = at.filter((step) => typeof step === 'string');
      if (exact !== undefined)
        secrets.push(...maskedPlaces(exact, valueAt(this.shown, from)).map((path) => [...names, ...path]));
    }
    const value = fillTemplate(template, ({ from, optional }) => {
      const found = valueAt(this.exact, from);
      return found === undefined && !optional ? null : found;
    });
    return { value: value ?? null, secrets: fewPaths(secrets) };
  }

  /** Of a result that was cut, only a plain value that is still there is surely whole. */
  private mayBeCut(from: readonly string[]): boolean {
    if (from[0] !== 'steps' || !this.cut.has(from[1])) return false;
    const value = valueAt(this.exact, from);
    if (typeof value === 'string') return from.length === 2 || value.endsWith(cutMark);
    return value === undefined || Array.isArray(value) || isObject(value);
  }
}
