import { fail, limits, ok, type Result, type Sentence } from '#kernel';
import { currentVersions, type Catalogue, type ToolHead, type VersionHead } from '../catalogue.js';
import { say } from '../sentences.js';

export interface GraphFault {
  readonly tool: string;
  readonly version: number;
  readonly step?: number;
  readonly fault: Sentence;
}

interface Size {
  readonly depth: number;
  readonly calls: number;
}

/**
 * What is wrong with how workflows name other tools, over the versions that serve or would serve next, and `also`.
 * Every change that could make it wrong asks here, which is why a running workflow cannot loop.
 */
export function faultsInWorkflows(catalogue: Catalogue, also?: VersionHead): GraphFault[] {
  const faults: GraphFault[] = [];
  const sizes = new Map<string, Size>();
  const tooDeep = say('workflow_too_deep', { max: limits.workflowDepthMax });

  function sizeOf(tool: ToolHead, outer: readonly string[]): Size {
    const known = sizes.get(tool.name);
    if (known) return known;
    const path = [...outer, tool.name];
    const size = { depth: 0, calls: 0 };
    for (const version of new Set([
      ...currentVersions(tool),
      ...tool.versions.filter((head) => head === also),
    ])) {
      if (version.steps.length === 0) continue;
      const report = (fault: Sentence, step?: number): void =>
        void faults.push({ tool: tool.name, version: version.version, step, fault });
      const inner = version.steps.map((name, step): Size => {
        const used = catalogue.get(name);
        if (!used || used.retired)
          report(say(used ? 'step_tool_retired' : 'step_tool_missing', { name }), step);
        else if (path.includes(name))
          report(
            say('workflow_cycle', { cycle: [...path.slice(path.indexOf(name)), name].join(' → ') }),
            step,
          );
        // Far enough to name any cycle that people write, and no further, for the stack's sake.
        else if (path.length > limits.workflowCallsMax) report(tooDeep, step);
        else return sizeOf(used, path);
        return { depth: 0, calls: 0 };
      });
      const deepest = Math.max(...inner.map(({ depth }) => depth));
      const calls = inner.reduce((sum, step) => sum + 1 + step.calls, 0);
      if (deepest >= limits.workflowDepthMax)
        report(
          tooDeep,
          inner.findIndex(({ depth }) => depth === deepest),
        );
      else if (calls > limits.workflowCallsMax)
        report(say('workflow_too_many_calls', { calls, max: limits.workflowCallsMax }));
      size.depth = Math.max(size.depth, deepest + 1);
      size.calls = Math.max(size.calls, calls);
    }
    sizes.set(tool.name, size);
    return size;
  }

  for (const tool of catalogue.values())
    if (tool.versions.some(({ steps }) => steps.length > 0)) sizeOf(tool, []);
  return faults;
}

export function refuseFaults([first]: readonly GraphFault[]): Result<void> {
  if (!first) return ok(undefined);
  const { step, ...values } = first;
  return fail(
    'conflict',
    step === undefined ? say('breaks_workflow', values) : say('breaks_workflow_step', { ...values, step }),
  );
}
