import type { ToolView } from '#contracts';
import { isObject, limits, objectIn, textIn, type JsonObject } from '#kernel';
import type { Version } from '../ui/tool-marks.js';

export const without = (view: object, names: readonly string[]): JsonObject =>
  Object.fromEntries(Object.entries(view as JsonObject).filter(([name]) => !names.includes(name)));

/** Without `enabled`, so that a save leaves that as it is by then. */
export function entryOf(tool: ToolView, version: Version | undefined): JsonObject {
  const ofView = ['retired', 'vanished', 'stable', 'versions', 'rollout', 'enabled', 'restores'];
  const ofVersion = ['version', 'state', 'nextStates', 'createdAt', 'createdBy', 'lostEdits'];
  // A box that is not ticked holds no value, or clearing the seconds would leave half a cache.
  const cache = version?.cache?.shared === false && { cache: { seconds: version.cache.seconds } };
  // A save fills it in again, if the effect by then allows it.
  const defaults = version?.retries === limits.retriesDefault ? ['retries'] : [];
  return without({ ...tool, ...version, ...cache }, [...ofView, ...ofVersion, ...defaults]);
}

/** The policies that a tool of this kind and effect cannot have. */
export function unfitPolicies({
  workflow,
  builtin,
  effect = builtin ? 'read' : 'write',
}: JsonObject): string[] {
  if (workflow || effect === 'write') return ['retries', 'cache', 'fallback'];
  return effect === 'read' ? [] : ['cache', 'fallback'];
}

/** Where the tool says where its arguments go: a place for each. A new one goes into the query, unless the path names it. */
export function placesOf({ http, parameters }: JsonObject): JsonObject | undefined {
  const { params, body, path } = objectIn(http);
  if (!isObject(params)) return undefined;
  const names = Object.keys(objectIn(objectIn(parameters).properties)).filter(
    (name) => !(body && name === 'body'),
  );
  const added = names.map((name): [string, JsonObject] => [
    name,
    { in: textIn(path).includes(`{${name}}`) ? 'path' : 'query', ...objectIn(params[name]) },
  ]);
  return { ...params, ...Object.fromEntries(added) };
}

/** What the form shows, as a manifest has it. */
export function toolToSave(tool: JsonObject): JsonObject {
  const params = placesOf(tool);
  const unfit = [...unfitPolicies(tool), ...(tool.workflow ? ['effect'] : ['waitingTimeoutMs'])];
  return { ...without(tool, unfit), ...(params && { http: { ...objectIn(tool.http), params } }) };
}
