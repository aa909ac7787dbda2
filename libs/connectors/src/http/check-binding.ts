import type { Shape } from '#arguments';
import type { HttpBinding } from '#contracts';
import type { Findings, Path } from '#kernel';
import { faultInTemplate, placeholdersOf } from './path-template.js';

export function checkBinding(http: HttpBinding, shape: Shape, at: Path, findings: Findings): void {
  const { params, body } = http;
  for (const name of shape.declared) {
    if (params && !Object.hasOwn(params, name) && !(body && name === 'body'))
      findings.refuse([...at, 'http', 'params'], `does not say where ${name} goes`);
  }
  const path = [...at, 'http', 'path'];
  const fault = faultInTemplate(http.path);
  if (fault) return findings.refuse(path, fault);
  for (const name of placeholdersOf(http.path.split('?')[0] ?? '')) {
    const types = [...(shape.child(name).types ?? ['string'])];
    if (!shape.declared.has(name)) findings.refuse(path, `{${name}} is not among the parameters`);
    else if (!http.params && types.every((type) => /array|object|null/.test(type)))
      findings.refuse(path, `{${name}} must be a string or a number`);
    else if (!shape.required.has(name))
      findings.warn(path, `{${name}} is optional, but a call without it is refused. Make it required`);
  }
  for (const name of placeholdersOf(http.path.replace(/^[^?]*/, ''))) {
    if (!shape.declared.has(name)) findings.refuse(path, `{${name}} is not among the parameters`);
  }
}
