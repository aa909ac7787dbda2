import type { Shape } from '#arguments';
import type { HttpBinding, Param } from '#contracts';
import type { Findings, Path } from '#kernel';
import { isQueryCredential } from '../outbound/query.js';
import { say } from '../sentences.js';
import { faultInTemplate, placeholdersOf } from './path-template.js';
import { checkReplyConditions } from './reply-conditions.js';

export function checkBinding(http: HttpBinding, shape: Shape, at: Path, findings: Findings): void {
  const { params, body } = http;
  for (const name of shape.declared) {
    if (params && !Object.hasOwn(params, name) && !(body && name === 'body'))
      findings.refuse([...at, 'http', 'params'], say('argument_has_no_place', { name }));
  }
  for (const field of ['doneWhen', 'failsWhen'] as const)
    checkReplyConditions(http.poll?.[field], [...at, 'http', 'poll', field], findings);
  const path = [...at, 'http', 'path'];
  const fault = faultInTemplate(http.path);
  if (fault) return findings.refuse(path, fault);
  const inPath = placeholdersOf(http.path.split('?')[0] ?? '');
  checkSlashes(params ?? {}, inPath, [...at, 'http', 'params'], findings);
  for (const name of inPath) {
    const types = [...(shape.child(name).types ?? ['string'])];
    if (!shape.declared.has(name))
      findings.refuse(path, say('placeholder_undeclared', { placeholder: `{${name}}` }));
    else if (!http.params && types.every((type) => /array|object|null/.test(type)))
      findings.refuse(path, say('placeholder_not_scalar', { placeholder: `{${name}}` }));
    else if (!shape.required.has(name))
      findings.warn(path, say('placeholder_optional', { placeholder: `{${name}}` }));
  }
  const query = http.path.replace(/^[^?]*/, '');
  for (const [name, value] of new URLSearchParams(query)) {
    if (!value.includes('{') && isQueryCredential(name, value))
      findings.refuse(path, say('key_in_path', { name }));
  }
  for (const name of placeholdersOf(query)) {
    if (!shape.declared.has(name))
      findings.refuse(path, say('placeholder_undeclared', { placeholder: `{${name}}` }));
  }
}

/** Between two values with slashes, the upstream could draw the line elsewhere than the rules did. */
function checkSlashes(params: Record<string, Param>, inPath: string[], at: Path, findings: Findings): void {
  let spanning = 0;
  for (const [name, { allowSlashes }] of Object.entries(params)) {
    if (allowSlashes && (!inPath.includes(name) || ++spanning > 1))
      findings.refuse([...at, name, 'allowSlashes'], say('slashes_for_one_placeholder'));
  }
}
