import { isReference, objectsOfTemplate, patternsOf, type Shape } from '#arguments';
import type { Workflow } from '#contracts';
import { foldCase, formatBytes, jsonBytes, limits, type Findings, type Json, type Path } from '#kernel';

/** What can be checked of a workflow without the catalogue. */
export function checkSteps(workflow: Workflow, input: Shape, at: Path, findings: Findings): void {
  if (jsonBytes(workflow) > limits.workflowBytesMax)
    return findings.refuse(at, `is larger than ${formatBytes(limits.workflowBytesMax)}`);
  const earlier: string[] = [];

  function faultIn(text: string): string | undefined {
    const [root, name, ...rest] = text.split('.');
    if (root !== 'input' && root !== 'steps') return `must start with input. or steps.`;
    if ([name, ...rest].includes('')) return 'is not a dotted path';
    if (root === 'input')
      return name === undefined || input.admits(name)
        ? undefined
        : `names ${name}, which is not among the parameters`;
    if (name === undefined) return 'must name a step, as in steps.ID';
    if (earlier.includes(name)) return undefined;
    return workflow.steps.some(({ id }) => id === name)
      ? `names the step ${name}, which does not come before this one`
      : `names ${name}, and no step has that id`;
  }

  function checkTemplate(template: Json, place: Path): void {
    for (const [path, object] of objectsOfTemplate(template)) {
      const { from, optional = true, ...more } = object;
      const alone = Object.keys(more).length === 0 && typeof optional === 'boolean';
      if (typeof from !== 'string') continue;
      // Sent as data, a mistyped reference would fail far from its cause.
      const meant =
        isReference(object) || (alone && (/^[A-Za-z_$]\w*\.[^\s@]+$/.test(from) || input.declared.has(from)));
      const fault =
        meant &&
        (faultIn(from) ?? (alone ? undefined : 'is a reference, which takes only optional: true beside it'));
      if (fault) findings.refuse([...place, ...path, 'from'], `${from} ${fault}`);
    }
  }

  for (const [index, step] of workflow.steps.entries()) {
    const place = [...at, 'steps', index];
    if (earlier.some((id) => foldCase(id) === foldCase(step.id)))
      findings.refuse([...place, 'id'], `${step.id} appears twice`);
    checkTemplate(step.arguments, [...place, 'arguments']);
    for (const key of Object.keys(step.when ?? {})) {
      const fault = faultIn(key);
      if (fault) findings.refuse([...place, 'when', key], fault);
    }
    for (const { path, fault } of patternsOf(step.when ?? {}, [...place, 'when']))
      if (fault) findings.refuse(path, fault);
    earlier.push(step.id);
  }
  checkTemplate(workflow.output ?? null, [...at, 'output']);
}
