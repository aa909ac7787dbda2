import { isReference, Parameters } from '#arguments';
import { ok, type Findings, type Result } from '#kernel';
import type { Db } from '#platform';
import {
  faultsInWorkflows,
  loadDefinitions,
  newestOf,
  refuseFaults,
  type Catalogue,
  type DefinedTool,
} from '#registry';

/** Checks workflows against the tools that they name. A fault outside the manifest has no place in it, and is a conflict. */
export async function checkWorkflows(
  db: Db,
  catalogue: Catalogue,
  tools: readonly DefinedTool[],
  findings: Findings,
): Promise<Result<void>> {
  const workflows = new Map(
    tools.filter(({ definition }) => definition.workflow).map((tool) => [tool.name, tool]),
  );
  const elsewhere = faultsInWorkflows(catalogue).filter(({ tool, newest, step, message }) => {
    const at = newest ? workflows.get(tool)?.at : undefined;
    if (at)
      findings.refuse([...at, 'workflow', 'steps', ...(step === undefined ? [] : [step, 'tool'])], message);
    return !at;
  });
  if (findings.problems.length > 0) return ok(undefined);
  await warnOfArguments(db, catalogue, [...workflows.values()], findings);
  return refuseFaults(elsewhere);
}

/** Only a warning, since the step's tool may be about to change. */
async function warnOfArguments(
  db: Db,
  catalogue: Catalogue,
  workflows: readonly DefinedTool[],
  findings: Findings,
): Promise<void> {
  const used = new Set(
    workflows.flatMap(({ definition }) => definition.workflow?.steps.map(({ tool }) => tool) ?? []),
  );
  const keys = [...used]
    .flatMap((name) => catalogue.get(name) ?? [])
    .map((tool) => ({ tool: tool.name, version: newestOf(tool)?.version ?? 0 }));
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
        if (!shape.admits(name))
          findings.warn([...place, name], `${tool} has no such argument, so this step will be refused`);
      for (const name of shape.required)
        if (!given.includes(name))
          findings.warn(place, `${tool} requires ${name}, so this step will be refused`);
    }
  }
}
