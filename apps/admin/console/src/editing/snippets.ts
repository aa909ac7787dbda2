import { isNumber, isObject, mapMembers, objectIn, writeJson, type Json, type JsonObject } from '#kernel';

/** In single quotes a shell reads nothing, so a description or a default stays text. */
const quoted = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;

export const curlOf = (url: string, body: object): string =>
  `curl ${quoted(url)} \\\n  -H "Authorization: Bearer $TOOLGATE_KEY" \\\n  -H 'Content-Type: application/json' \\\n  -d ${quoted(writeJson(body))}`;

/** A value of the right shape, with only what the schema requires. */
export function sampleOf(schema: Json | undefined): Json {
  const {
    type,
    properties,
    required,
    examples,
    enum: choices,
    default: fallback,
    minimum,
    writeOnly,
  } = objectIn(schema);
  const [given = fallback] = [examples, choices].flatMap((list) => (Array.isArray(list) ? list : []));
  if (given !== undefined && !writeOnly) return given;
  if (isObject(properties)) {
    const wanted = Object.entries(properties).filter(
      ([name]) => Array.isArray(required) && required.includes(name),
    );
    return mapMembers(Object.fromEntries(wanted), sampleOf);
  }
  const [first] = [type].flat();
  if (first === 'number' || first === 'integer') return isNumber(minimum) ? minimum : 1;
  return first === 'boolean' ? false : first === 'array' ? [] : first === 'object' ? {} : '...';
}

function python(value: Json): string {
  if (Array.isArray(value)) return `[${value.map(python).join(', ')}]`;
  if (isObject(value))
    return `{${Object.entries(value)
      .map(([key, item]) => `${writeJson(key)}: ${python(item)}`)
      .join(', ')}}`;
  return value === null ? 'None' : typeof value === 'boolean' ? (value ? 'True' : 'False') : writeJson(value);
}

export function snippetsFor(
  gatewayUrl: string,
  tool: string,
  parameters: JsonObject,
): Record<string, string> {
  const url = `${gatewayUrl.replace(/\/$/, '')}/v1/tools/${tool}/invoke`;
  const body = { arguments: objectIn(sampleOf(parameters)) };
  return {
    curl: curlOf(url, body),
    TypeScript: [
      `const response = await fetch(${writeJson(url)}, {`,
      '  method: "POST",',
      '  headers: { Authorization: `Bearer ${process.env.TOOLGATE_KEY}`, "Content-Type": "application/json" },',
      `  body: JSON.stringify(${writeJson(body)}),`,
      '});',
      'console.log(await response.json());',
    ].join('\n'),
    Python: [
      'import os\nimport requests\n',
      'response = requests.post(',
      `    ${writeJson(url)},`,
      '    headers={"Authorization": "Bearer " + os.environ["TOOLGATE_KEY"]},',
      `    json=${python(body)},`,
      ')',
      'print(response.json())',
    ].join('\n'),
  };
}
