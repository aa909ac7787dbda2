import {
  cloneObject,
  formatBytes,
  isObject,
  jsonBytes,
  limits,
  type Findings,
  type Json,
  type JsonObject,
  type Path,
  type Sentence,
} from '#kernel';
import { Patterns } from '../pattern.js';
import { say } from '../sentences.js';
import { checkKeywords, checkSatisfiable } from './check-node.js';
import { findRunaway } from './find-runaway.js';
import { isKeyword, listAt, refs, subschemasOf } from './keywords.js';
import { lowerSchema } from './lower-schema.js';
import { References } from './references.js';
import { rewriteNode } from './rewrite-node.js';
import { Shapes } from './shapes.js';

const knownDialect =
  /json-schema\.org\/(schema|draft-0[467]\/|draft\/(2019-09|2020-12)\/)|spec\.openapis\.org\/oas\/3\./;

/**
 * Takes `parameters` as a person wrote it, and returns valid JSON Schema in the same draft.
 * Unless `findings` gained a problem, calls can be checked against the result, and tidying it again changes nothing.
 */
export function tidySchema(written: JsonObject, at: Path, findings: Findings): JsonObject {
  if (jsonBytes(written) > limits.schemaBytesMax) {
    findings.refuse(at, say('schema_too_large', { size: formatBytes(limits.schemaBytesMax) }));
    return {};
  }
  const schema = cloneObject(written);
  const problemsBefore = findings.problems.length;
  const sound = (): boolean => findings.problems.length === problemsBefore;

  visitAll(schema, at, findings);
  // A rewrite can move what a reference points to.
  if (sound() && Object.keys(schema).length > 0) checkWhole(schema, at, findings);
  if (sound() && schema.type === undefined) {
    findings.warn([...at, 'type'], say('type_added'));
    return { type: 'object', ...schema };
  }
  return schema;
}

function visitAll(root: JsonObject, at: Path, findings: Findings): void {
  const references = new References(root);
  const patterns = new Patterns();
  const seen = new Set<JsonObject>();
  // `vital` marks what every call must pass through.
  const waiting: { node: Json; path: Path; vital: boolean }[] = [{ node: root, path: at, vital: true }];

  for (const { node, path, vital } of waiting) {
    if (typeof node === 'boolean' || (isObject(node) && seen.has(node))) continue;
    if (!isObject(node)) {
      findings.refuse(path, say('not_a_schema'));
      continue;
    }
    if (seen.add(node).size > limits.schemaNodesMax) {
      findings.refuse(at, say('too_many_subschemas', { max: limits.schemaNodesMax }));
      return;
    }
    const warn = (steps: Path, text: Sentence): void => findings.warn([...path, ...steps], text);
    const refuse = (steps: Path, text: Sentence): void => findings.refuse([...path, ...steps], text);

    rewriteNode(node, warn);
    checkKeywords(node, patterns, refuse);
    checkSatisfiable(node, vital ? refuse : warn);
    for (const [key, reference] of Object.entries(node)) {
      if (!isKeyword(key) && !key.startsWith('x-')) warn([key], say('unknown_keyword'));
      if (!refs.has(key) || typeof reference !== 'string') continue;
      const target = references.resolve(node, reference);
      if (target) waiting.push({ node: target.schema, path: [...at, ...target.path], vital: false });
      else refuse([key], say('ref_dangling'));
    }
    const required = new Set(listAt(node, 'required'));
    for (const [steps, child] of subschemasOf(node)) {
      const needed = vital && steps[0] === 'properties' && required.has(steps[1] ?? '');
      waiting.push({ node: child, path: [...path, ...steps], vital: needed });
    }
  }
}

function checkWhole(schema: JsonObject, at: Path, findings: Findings): void {
  if (typeof schema.$schema === 'string' && !knownDialect.test(schema.$schema)) {
    findings.refuse([...at, '$schema'], say('unknown_draft'));
  }
  const stray = Object.entries(schema).find(
    ([key, value]) =>
      !isKeyword(key) && !key.startsWith('x-') && (isObject(value) || schema.type === undefined),
  );
  const lowered = lowerSchema(schema);
  const runaway = lowered.dangling ? say('ref_into_nullable') : findRunaway(lowered);
  if (runaway) {
    findings.refuse(at, runaway);
    return;
  }
  const shape = new Shapes(lowered).root;
  if (shape.types?.has('object') === false) {
    findings.refuse([...at, 'type'], say('root_not_object'));
  } else if (stray && shape.declared.size === 0) {
    // Read as a schema, a bare map of parameters would accept anything.
    findings.refuse([...at, stray[0]], say('stray_parameter'));
  }
}
