import {
  isAlias,
  isMap,
  isScalar,
  isSeq,
  Scalar,
  visit,
  YAMLSeq,
  type Document,
  type Node,
  type YAMLMap,
} from 'yaml';

/** Beside `type: string`, an unquoted 1.10 or True means that text, which its number or flag would lose. */
export function keepTextOfStrings(document: Document): void {
  const anchors = new Map<string, Node>();
  const schemas: YAMLMap[] = [];
  const targets = new Map<unknown, Node | undefined>();
  visit(document, {
    Alias: (_, alias) => void targets.set(alias, anchors.get(alias.source)),
    Node(_, node) {
      if (node.anchor) anchors.set(node.anchor, node);
      if (isMap(node) && isStringType(node.get('type'))) schemas.push(node);
    },
  });
  // An anchored value may also serve as a number elsewhere, so an alias gets a copy.
  const copies = new Map<Node, YAMLSeq>();
  function asText(written: unknown, inList = false): unknown {
    const node = isAlias(written) ? targets.get(written) : written;
    if (isScalar(node) && /^(number|boolean)$/.test(typeof node.value))
      return Object.assign(node === written ? node : new Scalar(''), { value: node.source });
    if (!isSeq(node) || inList) return written;
    if (node !== written && copies.has(node)) return copies.get(node);
    const list = node === written ? node : new YAMLSeq();
    list.items = node.items.map((item) =>
      asText(node === written || !isScalar(item) ? item : item.clone(), true),
    );
    if (node !== written) copies.set(node, list);
    return list;
  }
  for (const pair of schemas.flatMap(({ items }) => items))
    if (isScalar(pair.key) && /^(enum|const|default|examples?)$/.test(String(pair.key.value)))
      pair.value = asText(pair.value);
}

function isStringType(type: unknown): boolean {
  const names = isSeq(type) ? type.items.map((item) => (isScalar(item) ? item.value : item)) : [type];
  return names.includes('string') && names.every((name) => name === 'string' || String(name) === 'null');
}
