import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { useToolgate } from '../support/toolgate.js';

const world = useToolgate();

// Arguments are made from the document itself, and not from what the import made of it.

const formats = {
  'date-time': '2027-01-02T03:04:05Z',
  date: '2027-01-02',
  uri: 'https://example.com/a',
  email: 'a@example.com',
  uuid: '0199b7a0-0000-7000-8000-000000000000',
};
const words = ['a 箱&=+', 'abc', '123', 'sha256:abc', 'a.b', '#aabbcc', 'a'.repeat(32)];

function reader(document) {
  const follow = (node) =>
    node?.$ref
      ? {
          ...follow(
            node.$ref
              .split('/')
              .slice(1)
              .reduce((inner, step) => inner?.[step], document),
          ),
          ...node,
          $ref: undefined,
        }
      : (node ?? {});

  /** Optional properties too near the top, so that more is sent than the least. */
  function sample(written, depth = 0) {
    const { allOf = [], oneOf, anyOf = oneOf, ...own } = follow(written);
    const parts = [...allOf, ...(anyOf ? [anyOf.find(({ type }) => type !== 'null')] : [])].map(follow);
    if (parts.length > 0) {
      const all = [...parts, own];
      const merged = Object.assign({}, ...all.map((part) => JSON.parse(JSON.stringify(part))));
      merged.properties = Object.assign({}, ...all.map((part) => part.properties));
      merged.required = all.flatMap((part) => part.required ?? []);
      return sample(merged, depth);
    }
    if ('const' in own || own.enum?.length) return own.enum?.[0] ?? own.const;
    const type = [own.type ?? (Object.keys(own.properties ?? {}).length > 0 ? 'object' : 'string')].flat()[0];
    if (type === 'null') return null;
    if (/^bool/.test(type)) return true;
    if (/^(int|number)/.test(type)) return Math.max(own.minimum ?? -7, Math.min(own.maximum ?? 7, 7));
    if (type === 'array')
      return Array.from(
        { length: Math.max(own.minItems ?? 0, depth < 3 && own.maxItems !== 0 ? 1 : 0) },
        (_, index) => vary(sample(own.items, depth + 1), index),
      );
    if (type !== 'object') {
      const fits = (word: string) =>
        new RegExp(own.pattern ?? '').test(word) &&
        word.length >= (own.minLength ?? 0) &&
        word.length <= (own.maxLength ?? Infinity);
      return formats[own.format] ?? words.find(fits) ?? 'a'.repeat(own.minLength ?? 1);
    }
    if (own.minProperties) return { 0: sample(own.additionalProperties, depth + 1) };
    const wanted = Object.entries(own.properties ?? {}).filter(
      ([name, child]) => !follow(child).readOnly && (depth === 0 || own.required?.includes?.(name)),
    );
    return Object.fromEntries(wanted.map(([name, child]) => [name, sample(child, depth + 1)]));
  }
  const vary = (value, index: number) => (index > 0 && typeof value === 'string' ? value + index : value);
  return { follow, sample };
}

test.each([
  ['petstore3.yaml', 19],
  ['harbor.yaml', 203],
  ['go-admin-zh.json', 76],
  ['discord.json', 242],
  ['ollama.yaml', 12],
  ['uspto.yaml', 3],
])('%s: all %i operations import, and are sent as it says', async (file, operations) => {
  const text = readFileSync(join(process.env.CORPUS_DIR!, 'openapi', file), 'utf8');
  const [document, name] = [file.endsWith('.json') ? JSON.parse(text) : parse(text), file.split('.')[0]];
  await world.owner.apply({ upstreams: [{ name, url: `${world.upstream.url}/base` }] });
  const startedAt = performance.now();
  const { body: report } = await world.owner.post(`/api/upstreams/${name}/import`, { document: text });
  process.stderr.write(`${file}: imported in ${Math.round(performance.now() - startedAt)} ms\n`);
  expect([report.error, report.skipped, report.tools?.length]).toEqual([undefined, [], operations]);
  expect((await world.owner.post(`/api/upstreams/${name}/import`, { document: text })).body.changes).toEqual(
    [],
  );

  const { follow, sample } = reader(document);
  const refused = [];
  for (const { name: tool, source } of report.tools) {
    const [method, path] = source.split(' ');
    const operation = document.paths[path][method.toLowerCase()];
    const all = [...(document.paths[path].parameters ?? []), ...(operation.parameters ?? [])].map(follow);
    const placed = (place: string) =>
      all.filter(
        (found) => found.in === place && !/^(content-type|accept|authorization|api_key)$/i.test(found.name),
      );
    const valueOf = (parameter) => sample(parameter.schema ?? parameter, 1);

    const inPath = Object.fromEntries(
      [...path.matchAll(/\{(.*?)\}/g)].map(([, key]) => [
        key,
        valueOf(placed('path').find((found) => found.name === key) ?? {}),
      ]),
    );
    const query = placed('query').map((parameter) => [parameter.name, valueOf(parameter)]);
    const headers = placed('header').map((parameter) => [
      parameter.name,
      typeof valueOf(parameter) === 'string' && !parameter.enum ? 'plain' : valueOf(parameter),
    ]);
    const content = follow(operation.requestBody).content ?? {};
    const type = 'application/json' in content ? 'application/json' : Object.keys(content)[0];
    const fields = placed('body').length > 1 ? placed('body') : placed('formData');
    const schema =
      fields.length > 0
        ? { properties: Object.fromEntries(fields.map((field) => [field.name, field.schema ?? field])) }
        : (placed('body')[0]?.schema ?? content[type]?.schema);
    const body = schema && sample(schema);
    const args = {
      ...inPath,
      ...Object.fromEntries(
        [...query, ...headers].map(([key, value]) => [key in inPath ? `${key}_query` : key, value]),
      ),
      body,
    };

    const { body: invocation } = await world.caller.invoke(tool, args);
    if (invocation.status !== 'succeeded') {
      refused.push(`${source}: ${invocation.error.message}`);
      continue;
    }
    const seen = world.upstream.last;
    const url = new URL(seen.url, 'http://upstream');
    const seenType = seen.headers['content-type'] ?? '';
    const asPairs = (entries) =>
      entries.flatMap(([key, value]) =>
        [value].flat().map((item) => [key, typeof item === 'object' ? JSON.stringify(item) : String(item)]),
      );
    const form = /form/.test(seenType) && [
      ...(await new Response(seen.bytes, { headers: { 'content-type': seenType } }).formData()),
    ];
    expect({
      request: `${seen.method} ${decodeURIComponent(url.pathname)}`,
      query: [...url.searchParams],
      headers: headers.map(([key]) => seen.headers[key.toLowerCase()]),
      type: type && seenType.split(';')[0],
      body: form
        ? await Promise.all(
            form.map(async ([key, value]) => [key, typeof value === 'string' ? value : await value.text()]),
          )
        : /json/.test(seenType)
          ? JSON.parse(seen.body)
          : seen.body || undefined,
    }).toEqual({
      request: `${method} /base${path.replace(/\{(.*?)\}/g, (_, key) => inPath[key])}`,
      query: asPairs(query),
      headers: headers.map(([, value]) => String(value)),
      type,
      body: form ? asPairs(Object.entries(body).filter(([, value]) => value !== null)) : body,
    });
  }
  expect(refused).toEqual([]);
});

/** Imports each schema as the body of an operation of its own. */
async function toolsTaking(name: string, document, schemas: object[]): Promise<string[]> {
  const post = (schema: object) =>
    document.swagger
      ? { parameters: [{ in: 'body', name: 'body', schema }] }
      : { requestBody: { content: { 'application/json': { schema } } } };
  const paths = Object.fromEntries(schemas.map((schema, index) => [`/${index}`, { post: post(schema) }]));
  await world.owner.apply({ upstreams: [{ name, url: world.upstream.url }] });
  const { body } = await world.owner.post(`/api/upstreams/${name}/import`, {
    document: { ...document, paths },
  });
  expect(body.skipped).toEqual([]);
  return body.tools.map((tool) => tool.name);
}

const documentIn = (file: string) => {
  const text = readFileSync(join(process.env.CORPUS_DIR!, 'openapi', file), 'utf8');
  return file.endsWith('.json') ? JSON.parse(text) : parse(text);
};
const objectsIn = (value): any[] =>
  value && typeof value === 'object' ? [value, ...Object.values(value).flatMap(objectsIn)] : [];

test.each(['discord.json', 'ollama.yaml'])('%s: every branch of every oneOf can be sent', async (file) => {
  const document = documentIn(file);
  const { sample } = reader(document);
  const all = objectsIn(document).filter(
    ({ oneOf }) => oneOf?.filter?.((one) => one.type !== 'null').length > 1,
  );
  const unions = [...new Map(all.map((union) => [JSON.stringify(union), union])).values()];
  const tools = await toolsTaking(`unions_${file.split('.')[0]}`, document, unions);
  const refused = [];
  for (const [index, { oneOf, ...own }] of unions.entries()) {
    for (const branch of oneOf) {
      const { body } = await world.caller.invoke(tools[index], { body: sample({ ...own, allOf: [branch] }) });
      if (body.status !== 'succeeded') refused.push(`${JSON.stringify(branch)}: ${body.error.message}`);
    }
  }
  process.stderr.write(
    `${file}: ${unions.length} unions, ${unions.flatMap(({ oneOf }) => oneOf).length} branches\n`,
  );
  expect([unions.length > 0, refused]).toEqual([true, []]);
});

test('harbor.yaml: every readOnly property is refused', async () => {
  const document = documentIn('harbor.yaml');
  const found = objectsIn(document.definitions).flatMap((schema) =>
    Object.entries<any>(schema.properties ?? {}).flatMap(([name, { readOnly }]) =>
      readOnly ? { schema, name } : [],
    ),
  );
  const tools = await toolsTaking(
    'read_only',
    document,
    found.map(({ schema }) => schema),
  );
  const { sample } = reader(document);
  for (const [index, { schema, name }] of found.entries()) {
    const { body } = await world.caller.invoke(tools[index], {
      body: { [name]: sample(schema.properties[name]) },
    });
    expect(body.error.message).toContain(`body.${name}: cannot be set`);
  }
  expect([found.length > 0, world.upstream.requests]).toEqual([true, []]);
});

test('the imported catalogue round-trips', async () => {
  expect(
    (await world.owner.apply((await world.owner.get('/api/manifest')).text, '?prune=true')).changes,
  ).toEqual([]);
});
