import { reported } from '../support/reported.js';
import { httpTool, objectOf, useToolgate } from '../support/toolgate.js';

const world = useToolgate();

let upstreams = 0;
const importInto = async (name: string, document: unknown, more = {}) =>
  (await world.owner.post(`/api/upstreams/${name}/import`, { document, ...more })).body;
const importNew = (document: unknown, more = {}, name = `api${++upstreams}`) =>
  importInto(name, document, { upstream: { url: world.upstream.url, ...more } });
const openapi = (paths: object, more = {}) => ({ openapi: '3.0.3', paths, ...more });
const text = { type: 'string' };

async function toolOf(document: unknown): Promise<string> {
  const { error, skipped, tools } = await importNew(document);
  expect([error, skipped]).toEqual([undefined, []]);
  return tools[0].name;
}

/** The request that the upstream got, or why there was none. */
async function outcomeOf(tool: string, args: unknown, caller = world.caller) {
  const { body } = await caller.invoke(tool, args);
  return body.error ? body.error.message : world.upstream.last.url;
}

describe('a discriminator', () => {
  const ref = (name: string) => ({ $ref: `#/components/schemas/${name}` });
  const child = (parent: string, field: string, more = {}) => ({
    allOf: [ref(parent), objectOf({ [field]: { type: 'integer' } }, [field])],
    ...more,
  });
  const parent = (mapping?: object, kind: object = text) => ({
    ...objectOf({ kind }, ['kind']),
    discriminator: { propertyName: 'kind', mapping },
  });
  const children = { Crate: child('Load', 'kg'), Drum: child('Load', 'litres') };
  const mapping = { crate: ref('Crate').$ref, drum: 'Drum' };
  const [crate, drum] = [
    { kind: 'crate', kg: 1 },
    { kind: 'drum', litres: 1 },
  ];
  const wrong = [
    { kind: 'crate', litres: 1 },
    { kind: 'drum', litres: [] },
    { kind: 'box', kg: 1 },
  ];

  test("on a parent shows the model the children's fields", async () => {
    const tool = await toolOf(reported('openapi.discriminator-on-parent').input.document);
    const { body } = (await world.owner.get(`/api/tools/${tool}`)).body.versions[0].parameters.properties;
    expect(body.properties.kind.enum).toEqual(['crate', 'drum']);
    const listed = (await world.caller.get('/v1/tools')).text;
    for (const word of ['"kg"', '"litres"', '"crate"', '"drum"']) expect(listed).toContain(word);
    expect(await outcomeOf(tool, { body: { kind: 'crate' } })).toMatch(/body.kg/);
  });

  test.each<[string, object, object, unknown[], unknown[]]>([
    [
      'a mapping',
      ref('Load'),
      { Load: parent(mapping), ...children },
      [crate, drum],
      [...wrong, { kind: 'Load' }],
    ],
    [
      'names',
      ref('Load'),
      { Load: parent(), ...children },
      [{ ...crate, kind: 'Crate' }, { kind: 'Load' }],
      [{ kind: 'Crate' }, crate],
    ],
    [
      'a mapping for some',
      ref('Load'),
      { Load: parent({ crate: 'Crate' }), ...children },
      [crate, { ...drum, kind: 'Drum' }],
      wrong,
    ],
    [
      "the parent's enum",
      ref('Load'),
      { Load: parent(undefined, { enum: ['crate', 'drum', 'loose'] }), ...children },
      [crate, drum, { kind: 'loose' }],
      wrong,
    ],
    [
      'an enum unlike the names',
      ref('Load'),
      { Load: parent(undefined, { enum: ['箱', '桶'] }), ...children },
      [
        { ...crate, kind: '箱' },
        { ...drum, kind: '桶' },
      ],
      wrong,
    ],
    [
      'numbers',
      ref('Load'),
      { Load: parent({ 1: 'Crate', 2: 'Drum' }, { type: 'integer' }), ...children },
      [{ ...crate, kind: 1 }],
      [{ ...crate, kind: 2 }],
    ],
    [
      "Swagger's spelling",
      ref('Load'),
      {
        Load: { ...parent(), discriminator: 'kind' },
        Crate: child('Load', 'kg', { 'x-ms-discriminator-value': 'crate' }),
      },
      [crate],
      wrong,
    ],
    [
      'a grandchild, in place of a child',
      ref('Crate'),
      { Load: parent({ ...mapping, cold: 'Cold' }), ...children, Cold: child('Crate', 'degrees') },
      [crate, { kind: 'cold', kg: 1, degrees: 4 }],
      [drum, { kind: 'cold', kg: 1 }],
    ],
    [
      'a child that holds its parent',
      { type: 'array', items: { allOf: [ref('Load')] } },
      {
        Load: parent({ ...mapping, mix: 'Mix' }),
        ...children,
        Mix: { allOf: [ref('Load'), objectOf({ part: ref('Load') })] },
      },
      [[drum, { kind: 'mix', part: crate }]],
      wrong.map((part) => [{ kind: 'mix', part }]),
    ],
    [
      'a nullable parent',
      objectOf({ a: { ...ref('Load'), nullable: true } }),
      { Load: parent(mapping), ...children },
      [{ a: null }, { a: crate }],
      [{ a: wrong[0] }],
    ],
    [
      'a parent that lists its children',
      ref('Load'),
      { Load: { ...parent(mapping), oneOf: [ref('Crate'), ref('Drum')] }, ...children },
      [crate, drum],
      wrong,
    ],
    [
      'a oneOf of the children',
      { oneOf: [ref('Crate'), ref('Drum')] },
      { Load: parent(mapping), ...children },
      [crate, drum],
      wrong,
    ],
  ])('with %s', async (_, schema, schemas, valid, invalid) => {
    const requestBody = { content: { 'application/json': { schema } } };
    const tool = await toolOf(openapi({ '/': { post: { requestBody } } }, { components: { schemas } }));
    for (const body of [...invalid, ...valid]) await world.caller.invoke(tool, { body });
    expect(world.upstream.requests.map(({ body }) => JSON.parse(body))).toEqual(valid);
  });
});

describe('slashes in a path', () => {
  const get = (name: string, more = {}) => ({
    get: { parameters: [{ name, in: 'path', schema: text, ...more }] },
  });

  test('the reported case', async () => {
    const { input, expected } = reported('openapi.slash-in-path');
    expect(await outcomeOf(await toolOf(input.document), input.values.path)).toBe(expected.target);
  });

  test.each([
    ['/f/{key}', { 'x-ms-skip-url-encoding': true }, '/f/a/b%3Fc%252F'],
    ['/f/{key}', { 'x-multi-segment': true }, '/f/a/b%3Fc%252F'],
    ...['{key+}', '{+key}', '{*key}', '*key', '{key:path}', '{key:.*}', '{key=a/*}'].map((form) => [
      `/f/${form}`,
      {},
      '/f/a/b%3Fc%252F',
    ]),
    ['/f/{key}', {}, '/f/a%2Fb%3Fc%252F'],
    ['/f/{key:[!-~]+}', {}, '/f/a%2Fb%3Fc%252F'],
  ] as [string, object, string][])('%s with %j is sent as %s', async (path, more, target) => {
    expect(await outcomeOf(await toolOf(openapi({ [path]: get('key', more) })), { key: 'a/b?c%2F' })).toBe(
      target,
    );
  });

  test('get past no rule, and lead to no other operation', async () => {
    const paths = {
      '/f/{key+}': get('key'),
      '/f/{key+}/acl': get('key'),
      '/f/trash/{id}': get('id'),
      '/{all+}': get('all'),
    };
    const tool = await toolOf(openapi(paths));
    const caller = await world.owner.withRules('reader', [
      { decision: 'allow', tools: [tool] },
      { decision: 'deny', tools: [tool], when: { key: { eq: 'hr/pay' } } },
    ]);
    const spellings = [
      'hr/pay',
      'hr//pay',
      '/hr/pay',
      'hr/pay/',
      'hr/./pay',
      'a/../hr/pay',
      'a\\..\\b',
      'hr%2Fpay',
      '..',
      'a//b',
    ];
    for (const key of [...spellings, 'trash/7', 'hr/pay/ACL']) await caller.invoke(tool, { key });
    expect(world.upstream.requests).toEqual([]);
    expect(await outcomeOf(tool, { key: 'a/b/acl' }, caller)).toContain(
      '/f/**/acl, which is another operation',
    );
    expect(await outcomeOf(tool, { key: 'acl/trash/7' }, caller)).toBe('/f/acl/trash/7');
  });

  test('a manifest allows them for one argument', async () => {
    const tool = (b: object) =>
      httpTool('by_hand', {
        parameters: objectOf({ a: text, b: text }, ['a', 'b']),
        http: {
          upstream: 'up',
          method: 'GET',
          path: '/{a}/{b}',
          params: { a: { in: 'path', allowSlashes: true }, b },
        },
      });
    await expect(world.owner.apply({ tools: [tool({ in: 'path', allowSlashes: true })] })).rejects.toThrow(
      'only one argument',
    );
    await world.owner.apply({ tools: [tool({ in: 'path' })] });
    expect(await outcomeOf('by_hand', { a: '1/2', b: '3/4' })).toBe('/1/2/3%2F4');
  });
});

describe('of several media types', () => {
  const file = { type: 'string', format: 'binary' };
  const [patch, merge] = ['application/json-patch+json', 'application/merge-patch+json'];
  test.each<[string[], object, unknown, string]>([
    [[patch, merge], { type: 'object' }, { a: 1 }, merge],
    [[merge, patch], { type: 'array' }, [], patch],
    [
      ['application/json', 'multipart/form-data'],
      objectOf({ scan: file }),
      { scan: 'x' },
      'multipart/form-data',
    ],
    [
      ['multipart/form-data', 'application/json'],
      objectOf({ name: text }),
      { name: 'x' },
      'application/json',
    ],
    [['application/json', 'application/octet-stream'], file, 'x', 'application/octet-stream'],
    [['application/x-www-form-urlencoded', 'text/plain'], text, 'x', 'text/plain'],
    [['multipart/mixed', 'application/xml'], objectOf({ a: text }), '<a/>', 'application/xml'],
    [['application/xml', '*/*'], objectOf({ a: text }), { a: 'x' }, 'application/json'],
  ])('%j with %j, one is picked that can carry the value', async (types, schema, body, picked) => {
    const content = Object.fromEntries(types.map((type) => [type, { schema }]));
    await world.caller.invoke(await toolOf(openapi({ '/': { patch: { requestBody: { content } } } })), {
      body,
    });
    expect(world.upstream.last.headers['content-type']!.split(';')[0]).toBe(picked);
  });
});

test.each<[unknown, RegExp]>([
  [reported('import.postman').input.document, /Postman collection.*Convert it to OpenAPI/],
  [reported('import.openai-tool-list').input.document, /list of OpenAI tools.*http binding in a manifest/],
  [{ tools: [{ name: 'a', input_schema: {} }] }, /Anthropic tools/],
  [{ jsonrpc: '2.0', result: { tools: [{ name: 'a', inputSchema: {} }] } }, /MCP tools/],
  [{ mcpServers: {} }, /MCP client's settings/],
  [{ _type: 'export', __export_format: 4 }, /Insomnia/],
  ['type: collection.insomnia.rest/5.0\nname: depot', /Insomnia/],
  [{ log: { version: '1.2', entries: [] } }, /HAR/],
  ['asyncapi: 3.0.0', /AsyncAPI/],
  [{ data: { __schema: {} } }, /GraphQL/],
  ['type Query {\n  stock: Int\n}', /GraphQL/],
  ['<wsdl:definitions xmlns:wsdl="http://schemas.xmlsoap.org/wsdl/">', /WSDL/],
  [[{ name: 'default', location: '/v2/api-docs', swaggerVersion: '2.0' }], /such as \/v2\/api-docs/],
  ['tools: [{ name: a, parameters: {}, http: {} }]', /toolgate apply/],
  ['<!DOCTYPE html><script>SwaggerUIBundle({ url: "/v3/api.json" })</script>', /Swagger UI.*\/v3\/api.json$/],
  ['<html><title>Sign in</title>', /HTML page/],
])('%j is told what it is', async (document, message) => {
  for (const written of typeof document === 'string' ? [document] : [document, JSON.stringify(document)])
    expect((await importNew(written)).error).toMatchObject({
      code: 'invalid_request',
      message: expect.stringMatching(message),
    });
});

describe('names', () => {
  const named = (ids: Record<string, string>) =>
    openapi(
      Object.fromEntries(Object.entries(ids).map(([path, operationId]) => [path, { get: { operationId } }])),
    );
  const namesIn = ({ tools }) => tools.map(({ name }) => name);

  test('are snake_case', async () => {
    const ids = {
      '/a': 'getHTTPStatus',
      '/b': 'listUserIDs',
      '/c': 'kv-v2.Read',
      '/d': 'getOAuth2App',
      '/e': 'getUser',
      '/f': 'get_user',
    };
    expect(namesIn(await importNew(named(ids), {}, 'My-Shop'))).toEqual([
      'my_shop_get_http_status',
      'my_shop_list_user_ids',
      'my_shop_kv_v2_read',
      'my_shop_get_oauth2_app',
      expect.stringMatching(/^my_shop_get_user_\w{8}$/),
      'my_shop_get_user',
    ]);
  });

  test('of tools that exist stay, also where one moved or was retired', async () => {
    const old = (name: string, path: string) => ({
      name,
      http: { upstream: 'old-shop', method: 'GET', path, params: {} },
    });
    await world.owner.apply({
      upstreams: [{ name: 'old-shop', url: world.upstream.url }],
      tools: [old('old-shop_listPets', '/a'), old('old-shop_getPet', '/b'), old('old-shop_dropPet', '/c')],
    });
    await importInto('old-shop', named({ '/a': 'listPets', '/b': 'getPet', '/c': 'dropPet' }));
    await world.owner.delete('/api/tools/old-shop_dropPet');
    const later = named({ '/a': 'listPets', '/moved': 'getPet', '/c': 'dropPet', '/d': 'addPet' });
    const report = await importInto('old-shop', later);
    expect(namesIn(report)).toEqual(['old-shop_listPets', 'old-shop_getPet', 'old-shop_add_pet']);
    expect(report.skipped).toMatchObject([
      { reason: expect.stringContaining('old-shop_dropPet was retired') },
    ]);
    expect(namesIn(await importInto('old-shop', later, { restore: true }))).toContain('old-shop_dropPet');
  });
});

test('an import never changes an upstream that exists', async () => {
  const { error } = await importNew(
    openapi({ '/': { get: {} } }),
    { url: `${world.upstream.url}/other` },
    'up',
  );
  expect([error.code, (await world.owner.get('/api/upstreams/up')).body.url]).toEqual([
    'conflict',
    world.upstream.url,
  ]);
});
