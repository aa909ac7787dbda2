import { diffShapes, Parameters } from '#arguments';
import {
  workingVersionOf,
  type Definition,
  type Diff,
  type DiffQuery,
  type Difference,
  type ResultPolicy,
  type ToolView,
} from '#contracts';
import { canonicalJson, fail, ok, type Result, type Sentence } from '#kernel';
import { say } from './sentences.js';

export function diffVersions({ name, stable, versions }: ToolView, query: DiffQuery): Result<Diff> {
  const to = query.to ?? workingVersionOf(versions)?.version ?? versions.length;
  const replaced = versions.findLast(({ version, state }) => state === 'superseded' && version < to)?.version;
  const from = query.from ?? (stable !== null && stable !== to ? stable : (replaced ?? Math.max(1, to - 1)));
  const [before, after] = [from, to].map((wanted) => versions.find(({ version }) => version === wanted));
  if (!before || !after)
    return fail(
      'invalid_request',
      say('no_version_to_diff', { name, version: before ? to : from, last: versions.length }),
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
      ...(harm ?? say(isWider ? 'diff_more_fields' : 'diff_changed')),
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
      : [{ path: 'parameters', ...say('diff_rewritten'), breaking: false }]),
  ];
}

const covers = (paths: readonly string[], path: string): boolean =>
  paths.some((other) => `${path}.`.startsWith(`${other}.`));

const lostMasks = ({ mask = [] }: ResultPolicy = {}, after: ResultPolicy = {}): Difference[] =>
  mask
    .filter((path) => !covers(after.mask ?? [], path))
    .map((path) => ({
      path: 'result.mask',
      ...say('diff_mask_lost', { path }),
      breaking: false,
      loosens: 'mask',
    }));

const picksMore = ({ pick }: ResultPolicy = {}, after: ResultPolicy = {}): boolean =>
  pick !== undefined && !after.pick?.every((path) => covers(pick, path));

function harmOf(field: keyof Definition, before: Definition, after: Definition): Sentence | undefined {
  if (field === 'execution' && after.execution === 'queued') return say('diff_now_queued');
  if (field === 'effect' && after.effect === 'write') return say('diff_now_write');
  if (
    field === 'workflow' &&
    before.workflow &&
    canonicalJson(before.workflow.output) !== canonicalJson(after.workflow?.output)
  )
    return say('diff_other_output');
  const kept = after.result?.pick;
  if (field === 'result' && kept && !before.result?.pick?.every((path) => covers(kept, path)))
    return say('diff_fewer_fields');
  return undefined;
}
