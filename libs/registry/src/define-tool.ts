import { Parameters, tidySchema } from '#arguments';
import { builtins, connectors } from '#connectors';
import {
  bindingOf,
  toolSettingsSchema,
  type Definition,
  type ToolEntry,
  type ToolSettings,
} from '#contracts';
import { jsonBytes, limits, type Findings, type Path } from '#kernel';
import { adviseOnTool } from './advise-on-tool.js';
import { say } from './sentences.js';
import { checkSteps } from './workflows/check-steps.js';

/** A manifest's tool, checked and with its defaults filled in. */
export interface DefinedTool {
  readonly name: string;
  readonly at: Path;
  readonly settings: ToolSettings;
  /** Undefined leaves the tool as it is. */
  readonly enabled: boolean | undefined;
  readonly definition: Definition;
  readonly release: ToolEntry['release'];
  readonly importedEffect: ToolEntry['importedEffect'];
  readonly lostEdits: ToolEntry['lostEdits'];
}

export function defineTool(entry: ToolEntry, at: Path, findings: Findings): DefinedTool {
  const builtin = entry.builtin && builtins[entry.builtin];
  const bound = bindingOf(entry);
  const problemsBefore = findings.problems.length;
  const written = entry.parameters ?? builtin?.parameters ?? { type: 'object', properties: {} };
  const { execution = 'inline', workflow } = entry;
  const effect = workflow ? undefined : (entry.effect ?? (builtin ? 'read' : 'write'));
  if (workflow && entry.effect) findings.warn([...at, 'effect'], say('workflow_effect_left_out'));
  if (entry.waitingTimeoutMs !== undefined && !isInlineWorkflow(entry))
    findings.warn([...at, 'waitingTimeoutMs'], say('waiting_timeout_left_out'));
  const definition: Definition = {
    description: entry.description ?? builtin?.description ?? '',
    parameters: tidySchema(written, [...at, 'parameters'], findings),
    effect,
    execution,
    timeoutMs:
      entry.timeoutMs ??
      (execution === 'inline' ? limits.inlineTimeoutMsDefault : limits.queuedTimeoutMsDefault),
    waitingTimeoutMs: waitingTimeoutOf(entry),
    queueTimeoutMs: entry.queueTimeoutMs,
    retries: entry.retries ?? (effect === 'write' || workflow ? undefined : limits.retriesDefault),
    cache: entry.cache,
    fallback: entry.fallback,
    result: entry.result,
    ...(bound && { [bound.kind]: bound.binding }),
    builtin: entry.builtin,
    workflow,
  };
  checkPolicies(definition, at, findings);
  if (findings.problems.length === problemsBefore) {
    const parameters = new Parameters(definition.parameters);
    checkBinding(definition, parameters, at, findings);
    if (workflow) checkSteps(workflow, parameters.shape, [...at, 'workflow'], findings);
    adviseOnTool(entry.name, definition, parameters.shape, at, findings);
  }
  return {
    name: entry.name,
    at,
    settings: toolSettingsSchema.parse(entry),
    enabled: entry.enabled,
    definition,
    release: entry.release,
    importedEffect: entry.importedEffect,
    lostEdits: entry.lostEdits,
  };
}

/** A timeoutMs that an admin wrote holds for the whole workflow, unless they also wrote this. */
function waitingTimeoutOf(entry: ToolEntry): number | undefined {
  if (!isInlineWorkflow(entry)) return undefined;
  const { timeoutMs, waitingTimeoutMs } = entry;
  const waiting = waitingTimeoutMs ?? timeoutMs ?? limits.queuedTimeoutMsDefault;
  return waiting === (timeoutMs ?? limits.inlineTimeoutMsDefault) ? undefined : waiting;
}

const isInlineWorkflow = ({ workflow, execution = 'inline' }: ToolEntry): boolean =>
  workflow !== undefined && execution === 'inline';

function checkPolicies(definition: Definition, at: Path, findings: Findings): void {
  const { effect, execution, timeoutMs, retries, fallback, result } = definition;
  if (effect === 'write' && retries !== undefined) {
    findings.refuse([...at, 'retries'], say('retries_not_for_write'));
  }
  for (const policy of ['cache', 'fallback', 'retries'] as const) {
    if (definition.workflow && definition[policy] !== undefined)
      findings.refuse([...at, policy], say('policy_not_for_workflow'));
    else if (definition[policy] && policy !== 'retries' && effect !== 'read')
      findings.refuse([...at, policy], say('policy_only_for_read', { effect: String(effect) }));
  }
  if (execution === 'inline' && timeoutMs > limits.inlineTimeoutMsMax) {
    findings.refuse([...at, 'timeoutMs'], say('timeout_needs_queue', { max: limits.inlineTimeoutMsMax }));
  }
  if (definition.http?.poll && execution !== 'queued')
    findings.refuse([...at, 'http', 'poll'], say('poll_needs_queue'));
  if (result?.headers && !definition.http)
    findings.refuse([...at, 'result', 'headers'], say('headers_only_for_http'));
  if (jsonBytes(fallback?.value ?? null) > (result?.maxBytes ?? limits.resultBytesDefault)) {
    findings.refuse([...at, 'fallback', 'value'], say('fallback_too_large'));
  }
}

function checkBinding(definition: Definition, { shape }: Parameters, at: Path, findings: Findings): void {
  const { builtin } = definition;
  if (builtin) {
    const { argument, parameters } = builtins[builtin];
    if (!shape.admits(argument) && parameters.required) {
      findings.refuse([...at, 'parameters'], say('builtin_needs_argument', { argument, builtin }));
    }
  }
  const bound = bindingOf(definition);
  if (bound) connectors[bound.kind].checkBinding?.(bound.binding, shape, at, findings);
}
