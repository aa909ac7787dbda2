import { diffShapes, Parameters } from '#arguments';
import type { Definition, Diff, DiffQuery, Difference, ResultPolicy, ToolView } from '#contracts';
import { canonicalJson, fail, ok, type Result } from '#kernel';

export function diffVersions({ name, stable, versions }: ToolView, query: DiffQuery): Result<Diff> {
  const to = query.to ?? versions.findLast(({ state }) => state !== 'retired')?.version ?? versions.length;
  const from = query.from ?? (stable !== null && stable !== to ? stable : Math.max(1, to - 1));
  const [before, after] = [from, to].map((wanted) => versions.find(({ version }) => version === wanted));
  if (!before || !after)
    return fail(
      'invalid_request',
      `${name} has no version ${before ? to : from}. Its versions are 1 to ${versions.length}.`,
    );
  const changes = diffDefinitions(before, after);
  return ok({
    from,
    to,
    breaking: changes.some(({ breaking }) => breaking),
    loosened: changes.some(({ loosens }) => loosens),
    changes,
  });
}

const fields = [
  'description',
  'effect',
  'execution',
  'timeoutMs',
  'waitingTimeoutMs',
  'queueTimeoutMs',
  'retries',
  'cache',
  'fallback',
  'result',
  'http',
  'mcp',
  'builtin',
  'workflow',
] as const;

function diffDefinitions(before: Definition, after: Definition): Difference[] {
  const differs = (field: keyof Definition): boolean =>
    canonicalJson(before[field]) !== canonicalJson(after[field]);
  const changes = fields.filter(differs).map((field): Difference => {
    const harm = harmOf(field, before, after);
    const isWider = field === 'result' && picksMore(before.result, after.result);
    return {
      path: field,
      message: harm ?? (isWider ? 'gives callers more fields' : 'changed'),
      breaking: harm !== undefined,
      loosens: isWider ? 'limit' : undefined,
      before: before[field],
      after: after[field],
    };
  });
  changes.push(...lostMasks(before.result, after.result));
  if (!differs('parameters')) return changes;
  const inParameters = diffShapes(
    new Parameters(before.parameters).shape,
    new Parameters(after.parameters).shape,
    ['parameters'],
  );
  return [
    ...changes,
    ...(inParameters.length > 0
      ? inParameters
      : [{ path: 'parameters', message: 'is written differently', breaking: false }]),
  ];
}

const covers = (paths: readonly string[], path: string): boolean =>
  paths.some((other) => `${path}.`.startsWith(`${other}.`));

const lostMasks = ({ mask = [] }: ResultPolicy = {}, after: ResultPolicy = {}): Difference[] =>
  mask
    .filter((path) => !covers(after.mask ?? [], path))
    .map((path) => ({
      path: 'result.mask',
      message: `no longer masks ${path}`,
      breaking: false,
      loosens: 'mask',
    }));

const picksMore = ({ pick }: ResultPolicy = {}, after: ResultPolicy = {}): boolean =>
  pick !== undefined && !after.pick?.every((path) => covers(pick, path));

function harmOf(field: keyof Definition, before: Definition, after: Definition): string | undefined {
  if (field === 'execution' && after.execution === 'queued')
    return 'now answers 202 before there is a result';
  if (field === 'effect' && after.effect === 'write') return 'is no longer safe to repeat';
  if (
    field === 'workflow' &&
    before.workflow &&
    canonicalJson(before.workflow.output) !== canonicalJson(after.workflow?.output)
  )
    return 'builds its result differently';
  const kept = after.result?.pick;
  if (field === 'result' && kept && !before.result?.pick?.every((path) => covers(kept, path)))
    return 'leaves out fields that callers got';
  return undefined;
}
