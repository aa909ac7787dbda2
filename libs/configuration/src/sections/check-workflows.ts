import { isReference, Parameters } from '#arguments';
import { ok, type Result } from '#kernel';
import {
  faultsInWorkflows,
  loadDefinitions,
  refuseFaults,
  shownOf,
  type Catalogue,
  type DefinedTool,
} from '#registry';
import { say } from '../sentences.js';
import type { Apply } from './section.js';

/** Checks workflows against the tools that they name. A fault outside the manifest has no place in it, and is a conflict. */
export async function checkWorkflows(
  apply: Apply,
  catalogue: Catalogue,
  tools: readonly DefinedTool[],
): Promise<Result<void>> {
  const { findings, versions } = apply;
  const workflows = new Map(
    tools.filter(({ definition }) => definition.workflow).map((tool) => [tool.name, tool]),
  );
  const elsewhere = faultsInWorkflows(catalogue).filter(({ tool, version, step, fault }) => {
    const at = version === versions.get(tool) ? workflows.get(tool)?.at : undefined;
    if (at)
      findings.refuse([...at, 'workflow', 'steps', ...(step === undefined ? [] : [step, 'tool'])], fault);
    return !at;
  });
  if (findings.problems.length > 0) return ok(undefined);
  await warnOfArguments(apply, catalogue, [...workflows.values()]);
  return refuseFaults(elsewhere);
}

/** Only a warning, since the step's tool may be about to change. */
async function warnOfArguments(
  { db, findings, versions }: Apply,
  catalogue: Catalogue,
  workflows: readonly DefinedTool[],
): Promise<void> {
  const used = new Set(
    workflows.flatMap(({ definition }) => definition.workflow?.steps.map(({ tool }) => tool) ?? []),
  );
  const keys = [...used]
    .flatMap((name) => catalogue.get(name) ?? [])
    .map((tool) => ({ tool: tool.name, version: versions.get(tool.name) ?? shownOf(tool)?.version ?? 0 }));
  const shapes = new Map(
    (await loadDefinitions(db, keys)).map(({ tool, definition }) => [
      tool,
      new Parameters(definition.parameters).shape,
    ]),
  );
  for (const { definition, at } of workflows) {
    for (const [index, { tool, arguments: args }] of (definition.workflow?.steps ?? []).entries()) {
      const [shape, given] = [shapes.get(tool), Object.keys(args)];
      if (!shape || isReference(args)) continue;
      const place = [...at, 'workflow', 'steps', index, 'arguments'];
      for (const name of given)
        if (!shape.admits(name)) findings.warn([...place, name], say('step_argument_unknown', { tool }));
      for (const name of shape.required)
        if (!given.includes(name)) findings.warn(place, say('step_argument_missing', { tool, name }));
    }
  }
}
