import { isNumber, isObject, type JsonObject, type Path, type Sentence, type Wording } from '#kernel';
import { Patterns } from '../pattern.js';
import { say } from '../sentences.js';
import { checkKeywords, checkSatisfiable } from './check-node.js';
import { listAt, mapAt, subschemasOf } from './keywords.js';
import { rewriteNode } from './rewrite-node.js';

/**
 * For a schema that the admin did not write and cannot mend: in place, drops each keyword that would get it refused.
 * It then accepts more than its author meant, and the upstream has the last word.
 */
export function loosenSchema(
  root: JsonObject,
  note: (path: Path, message: string, wording?: Wording) => void,
): void {
  const patterns = new Patterns();
  const waiting: [JsonObject, Path][] = [[root, []]];
  for (const [node, at] of waiting) {
    rewriteNode(node, () => undefined);
    // YAML reads an unquoted code as a number.
    if (node.type === 'string' && Array.isArray(node.enum))
      node.enum = node.enum.map((value) =>
        isNumber(value) || typeof value === 'boolean' ? String(value) : value,
      );
    const drop = ([keyword = '']: Path, problem: Sentence): void => {
      if (keyword === 'properties') return;
      if (keyword === 'pattern' && typeof node.pattern === 'string')
        node.description = [node.description, `Must match ${node.pattern}`]
          .filter((text) => typeof text === 'string')
          .join(' ');
      const { message, wording } = say('left_to_upstream', { problem });
      if (!/^(description|title)$/.test(String(keyword))) note([...at, keyword], message, wording);
      delete node[keyword];
      if (keyword !== 'patternProperties') return;
      // Without them, no key would be left that it allows.
      delete node.additionalProperties;
      delete node.unevaluatedProperties;
    };
    if (!isObject(node.properties)) delete node.properties;
    checkKeywords(node, patterns, drop);
    checkSatisfiable(node, drop);
    for (const [[keyword = '', step], child] of subschemasOf(node)) {
      if (isObject(child))
        waiting.push([child, step === undefined ? [...at, keyword] : [...at, keyword, step]]);
      else if (typeof child === 'boolean') continue;
      else if (step === undefined) delete node[keyword];
      else if (typeof step === 'number') listAt(node, String(keyword))[step] = {};
      else mapAt(node, String(keyword))[step] = {};
    }
  }
}
