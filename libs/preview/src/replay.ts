import { checkArguments, diffShapes, masked, type Shape } from '#arguments';
import { decisionOf, findTool } from '#calls';
import { argumentsAsSent, connectors } from '#connectors';
import {
  bindingOf,
  type Decision,
  type DecidingRule,
  type Reason,
  type SsoMappingEntry,
  type WhyUndecidable,
} from '#contracts';
import {
  canonicalJson,
  cloneObject,
  formatPath,
  isObject,
  problemsOf,
  type Json,
  type JsonObject,
  type Path,
} from '#kernel';
import type { Caller, ServedTool, ServedVersion, Snapshot } from '#snapshot';

export interface Recorded {
  readonly id: string;
  readonly principal: string;
  readonly endUser: string | null;
  readonly tool: string;
  readonly version: number | null;
  readonly pin: number | null;
  readonly reason: Reason;
}

/** The masked arguments, or why there are none to go by. */
export type Arguments = JsonObject | 'unparsed' | WhyUndecidable;

/** How one configuration treats a principal's calls of a tool. Null where it refuses them all. */
export type Treatment = {
  readonly snapshot: Snapshot;
  readonly caller: Caller;
  readonly tool: ServedTool;
  readonly version: ServedVersion;
  readonly rules: readonly DecidingRule[];
  /** Equal for two treatments that decide every call alike. */
  readonly signature: string;
} | null;

const parametersTexts = new WeakMap<ServedVersion, string>();

/** All of a version that arguments are checked against. */
function parametersOf(version: ServedVersion): string {
  const { parameters, http } = version.definition;
  const text =
    parametersTexts.get(version) ??
    canonicalJson([
      parameters,
      http?.method,
      http?.path.includes('{') && http.path,
      http?.params,
      http?.body,
    ]);
  parametersTexts.set(version, text);
  return text;
}

const conditionsOf = (rules: readonly DecidingRule[]): string[] =>
  rules.map(({ decision, when }) => canonicalJson([decision, when])).sort();

export function treatmentOf(
  snapshot: Snapshot,
  { tool: name, endUser, pin }: Recorded,
  caller: Caller | undefined,
): Treatment {
  const found =
    caller &&
    findTool(snapshot, caller, { tool: name, endUser: endUser ?? undefined, version: pin ?? undefined });
  if (!caller || !found?.ok) return null;
  const { tool, version } = found.value;
  const rules = snapshot.abilityOf(caller).rulesFor(tool);
  const signature = canonicalJson([
    parametersOf(version),
    conditionsOf(rules),
    rules.some(({ when }) => when) && caller.attributes,
  ]);
  return { snapshot, caller, tool, version, rules, signature };
}

function rulesOf(snapshot: Snapshot, { roles }: SsoMappingEntry, name: string): DecidingRule[] {
  const tool = snapshot.tools.get(name);
  return tool ? snapshot.abilityOf({ name: '', roles, attributes: {} }).rulesFor(tool) : [];
}

export const mattersFor = (snapshot: Snapshot, mapping: SsoMappingEntry, tool: string): boolean =>
  Object.keys(mapping.attributes).length > 0 || rulesOf(snapshot, mapping, tool).length > 0;

/** Equal for two configurations that treat every SSO user's calls of the tool alike. */
export function ssoSignatureOf(snapshot: Snapshot, name: string): string {
  const tool = snapshot.tools.get(name);
  if (!tool?.stable || !tool.enabled) return '';
  const mappings = [...snapshot.ssoMappings.values()]
    .filter((mapping) => mattersFor(snapshot, mapping, name))
    .map((mapping) =>
      canonicalJson([mapping.match, conditionsOf(rulesOf(snapshot, mapping, name)), mapping.attributes]),
    );
  return canonicalJson([parametersOf(tool.stable), mappings.sort()]);
}

/** What the record says of its arguments against `version`'s schema: undefined where they were never checked against it. */
function knownValid(
  { reason }: Recorded,
  version: ServedVersion,
  recorded: ServedVersion | undefined,
): boolean | undefined {
  return recorded && parametersOf(recorded) === parametersOf(version)
    ? reason !== 'invalid_arguments'
    : undefined;
}

/** `recorded` is the version that checked the call's arguments, if one did. */
export function replay(
  call: Recorded,
  treatment: Treatment,
  recorded: ServedVersion | undefined,
  args: Arguments,
): Decision | WhyUndecidable {
  if (!treatment) return 'deny';
  const { snapshot, caller, tool, version, rules } = treatment;
  const valid = knownValid(call, version, recorded);
  if (valid === false || args === 'unparsed') return 'invalid';

  let value: JsonObject = {};
  if (valid === undefined || rules.some(({ when }) => when)) {
    if (typeof args === 'string') return args;
    const secrets = maskedPaths(args, []);
    value = args;
    if (valid === undefined) {
      const checked = checkArguments(
        { value: cloneObject(args), repairs: [], respelled: new Set() },
        version.parameters,
      );
      const problems = problemsOf(checked.failure);
      const { shape } = version.parameters;
      // A mask may fail a check that the real value would pass, but its name is the real one.
      const hidden = secrets.filter((path) => shape.admits(String(path[0]))).map(formatPath);
      if (problems.some(({ path }) => !hidden.includes(path))) return 'invalid';
      const passedBefore = call.reason === 'invalid_arguments' ? undefined : recorded?.parameters.shape;
      if (secrets.some((path) => !stillPasses(passedBefore?.at(path), shape.at(path)))) return 'masked';
      value = checked.value;
    }
    if (
      secrets.some((path) =>
        rules.some(({ when = {} }) => Object.keys(when).some((key) => overlaps(key, path))),
      )
    )
      return 'masked';
  }
  const { reason } = snapshot
    .abilityOf(caller)
    .mayCall(tool, argumentsAsSent(version.definition, value), caller);
  if (reason !== 'allowed' && reason !== 'needs_approval') return 'deny';
  const bound = valid === undefined ? bindingOf(version.definition) : undefined;
  const canSend = bound && connectors[bound.kind].canSend?.(bound.binding, value, version.parameters.shape);
  return canSend === false ? 'invalid' : decisionOf(reason);
}

const stillPasses = (before: Shape | undefined, after: Shape): boolean =>
  after.blank || (before !== undefined && !diffShapes(before, after).some(({ breaking }) => breaking));

function overlaps(key: string, path: Path): boolean {
  const [tested, secret] = [`${key}.`, `${path.join('.')}.`];
  return tested.startsWith(secret) || secret.startsWith(tested);
}

function maskedPaths(value: Json, path: Path): Path[] {
  if (typeof value === 'string') return value.includes(masked) ? [path] : [];
  const members = Array.isArray(value) ? [...value.entries()] : isObject(value) ? Object.entries(value) : [];
  return members.flatMap(([step, item]) =>
    typeof item === 'string' || typeof item === 'object' ? maskedPaths(item, [...path, step]) : [],
  );
}
