import { isReference, objectsOfTemplate, patternsOf, type Shape } from '#arguments';
import type { Workflow } from '#contracts';
import {
  foldCase,
  formatBytes,
  jsonBytes,
  limits,
  type Findings,
  type Json,
  type Path,
  type Sentence,
} from '#kernel';
import { say } from '../sentences.js';

/** What can be checked of a workflow without the catalogue. */
export function checkSteps(workflow: Workflow, input: Shape, at: Path, findings: Findings): void {
  if (jsonBytes(workflow) > limits.workflowBytesMax)
    return findings.refuse(at, say('workflow_too_large', { max: formatBytes(limits.workflowBytesMax) }));
  const earlier: string[] = [];

  function faultIn(text: string): Sentence | undefined {
    const [root, name, ...rest] = text.split('.');
    if (root !== 'input' && root !== 'steps') return say('step_reference_root');
    if ([name, ...rest].includes('')) return say('step_reference_not_path');
    if (root === 'input')
      return name === undefined || input.admits(name)
        ? undefined
        : say('step_reference_no_parameter', { name });
    if (name === undefined) return say('step_reference_needs_id');
    if (earlier.includes(name)) return undefined;
    return workflow.steps.some(({ id }) => id === name)
      ? say('step_reference_later', { name })
      : say('step_reference_no_step', { name });
  }

  function checkTemplate(template: Json, place: Path): void {
    for (const [path, object] of objectsOfTemplate(template)) {
      const { from, optional = true, ...more } = object;
      const alone = Object.keys(more).length === 0 && typeof optional === 'boolean';
      if (typeof from !== 'string') continue;
      // Sent as data, a mistyped reference would fail far from its cause.
      const meant =
        isReference(object) || (alone && (/^[A-Za-z_$]\w*\.[^\s@]+$/.test(from) || input.declared.has(from)));
      const fault = meant && (faultIn(from) ?? (alone ? undefined : say('step_reference_not_alone')));
      if (fault) findings.refuse([...place, ...path, 'from'], say('step_reference_fault', { from, fault }));
    }
  }

  for (const [index, step] of workflow.steps.entries()) {
    const place = [...at, 'steps', index];
    if (earlier.some((id) => foldCase(id) === foldCase(step.id)))
      findings.refuse([...place, 'id'], say('step_id_twice', { id: step.id }));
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
