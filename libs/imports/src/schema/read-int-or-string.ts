import { nodesOf } from '#arguments';
import type { JsonObject } from '#kernel';

export const intOrStringMark = 'x-kubernetes-int-or-string';

/** In place. Kubernetes writes `type: string` for a value that may be either, and 8080 does not mean "8080" to it. */
export function readIntOrString(schema: JsonObject): void {
  for (const node of nodesOf(schema)) {
    if (node.format !== 'int-or-string' && node[intOrStringMark] !== true) continue;
    node.type = ['integer', 'string', ...[node.type ?? []].flat().filter((type) => type === 'null')];
    delete node[intOrStringMark];
  }
}
